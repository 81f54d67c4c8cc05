#include "items.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"
#include "xml.h"

void items_add_gap(wse_plugin *plugin, wse_batch *batch, const char *format, ...)
{
	writer text;
	va_list arguments;
	va_start(arguments, format);
	vfprintf(writer_open(&text), format, arguments);
	va_end(arguments);
	char *reason = writer_close(&text);
	wse_complain(plugin, "%s", reason);
	wse_batch_answer(batch, NULL, NULL);
	wse_batch_addf(batch, NULL, WSEVENT "/Gap", "<Gap xmlns=\"" WSEVENT "\">%s</Gap>", reason);
	free(reason);
}

static void add_loss(wse_plugin *plugin, wse_batch *batch, const xmlNode *notice,
                     long long *dropped)
{
	char *text = xml_text(notice);
	long long total = text ? strtoll(text, NULL, 10) : 0;
	free(text);
	if (total <= *dropped) {
		items_add_gap(plugin, batch, "upstream dropped events");
		return;
	}
	items_add_gap(plugin, batch, "upstream dropped %lld events", total - *dropped);
	*dropped = total;
}

/* `description` is the element that a wsevent source puts round the event, or NULL. */
static void add_event(wse_plugin *plugin, wse_batch *batch, xmlNode *event,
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
		items_add_gap(plugin, batch, "an event of %zu bytes from upstream was refused here",
		              text.size);
	free(xml);
	free(filter);
	free(datastore);
	free(action);
	free(subject);
}

static void add_item(wse_plugin *plugin, wse_batch *batch, xmlNode *item, long long *dropped)
{
	bool is_described = xml_is(item, WSEVENT, "Event");
	xmlNode *event = is_described ? xmlFirstElementChild(item) : item;
	if (xml_is(item, WSMAN, "DroppedEvents"))
		add_loss(plugin, batch, item, dropped);
	else if (event && !xml_is(event, WSEVENT, "SyncDone"))
		add_event(plugin, batch, event, is_described ? item : NULL);
}

size_t items_add(wse_plugin *plugin, wse_batch *batch, xmlNode *response, long long *dropped)
{
	/* openwsman leaves out the Items wrapper. */
	xmlNode *list = xml_child(response, WSEN, "Items");
	size_t count = 0;
	for (xmlNode *item = xmlFirstElementChild(list ? list : response); item;
	     item = xmlNextElementSibling(item)) {
		if (item->ns && xmlStrEqual(item->ns->href, BAD_CAST WSEN))
			continue;
		add_item(plugin, batch, item, dropped);
		count++;
	}
	return count;
}
