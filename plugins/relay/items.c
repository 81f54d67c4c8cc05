#include "items.h"

#include <stdlib.h>

#include "names.h"
#include "xml.h"

static void add_loss(const audience *local, wse_batch *batch, const xmlNode *notice,
                     long long *dropped)
{
	char *text = xml_text(notice);
	long long total = text ? strtoll(text, NULL, 10) : 0;
	free(text);
	if (total <= *dropped) {
		audience_add_gap(local, batch, NULL, "upstream dropped events");
		return;
	}
	audience_add_gap(local, batch, NULL, "upstream dropped %lld events", total - *dropped);
	*dropped = total;
}

/* `description` is the element that a wsevent source puts round the event, or NULL. */
static void add_event(const audience *local, wse_batch *batch, xmlNode *event,
                      const xmlNode *description)
{
	char *subject = xml_attribute(description, "subject");
	char *action = xml_attribute(description, "action");
	char *datastore = xml_attribute(description, "datastore");
	char *filter = xml_attribute(description, "filter");
	writer text;
	xml_print(writer_open(&text), event);
	char *xml = writer_close(&text);
	wse_batch_answer(batch, datastore, filter);
	if (wse_batch_add(batch, subject, action, WSE_XML, xml, text.size) != WSE_OK)
		audience_add_gap(local, batch, subject,
		                 "an event of %zu bytes from upstream was refused here", text.size);
	free(xml);
	free(filter);
	free(datastore);
	free(action);
	free(subject);
}

/* Upstream is a relay too, and knows only the pattern that this one asked for. */
static void add_upstream_gap(const audience *local, wse_batch *batch, const xmlNode *gap)
{
	char *reason = xml_text(gap);
	audience_add_gap(local, batch, NULL, "%s", reason ? reason : "");
	free(reason);
}

static void add_item(const audience *local, wse_batch *batch, xmlNode *item, long long *dropped)
{
	bool is_described = xml_is(item, WSEVENT, "Event");
	xmlNode *event = is_described ? xmlFirstElementChild(item) : item;
	if (xml_is(item, WSMAN, "DroppedEvents"))
		add_loss(local, batch, item, dropped);
	else if (event && xml_is(event, WSEVENT, "Gap"))
		add_upstream_gap(local, batch, event);
	else if (event && !xml_is(event, WSEVENT, "SyncDone"))
		add_event(local, batch, event, is_described ? item : NULL);
}

size_t items_add(const audience *local, wse_batch *batch, xmlNode *response, long long *dropped)
{
	/* openwsman leaves out the Items wrapper. */
	xmlNode *list = xml_child(response, WSEN, "Items");
	size_t count = 0;
	for (xmlNode *item = xmlFirstElementChild(list ? list : response); item;
	     item = xmlNextElementSibling(item)) {
		if (item->ns && xmlStrEqual(item->ns->href, BAD_CAST WSEN))
			continue;
		add_item(local, batch, item, dropped);
		count++;
	}
	return count;
}
