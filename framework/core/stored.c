#include "core/stored.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/xml.h"
#include "base/xsd/xsd.h"

#define FORMAT 1
#define DECLARATION "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"

static const char *flag_name(bool flag)
{
	return flag ? "true" : "false";
}

static const char *lease_name(wse_lease_kind kind)
{
	return kind == WSE_LEASE_TIME ? "time" : "duration";
}

static void add_attribute(wse_text *out, const char *name, const char *value)
{
	if (!value)
		return;
	wse_text_addf(out, " %s=\"", name);
	wse_xml_add_value(out, wse_span_of(value));
	wse_text_add(out, "\"");
}

static void add_start(wse_text *out, const wse_stored *stored)
{
	wse_text_add(out, "  <stored:Start");
	add_attribute(out, "pool", stored->pool);
	wse_text_addf(out, " position=\"%" PRIu64 "\"", stored->start);
	if (stored->sync_at)
		wse_text_addf(out, " syncAt=\"%" PRIu64 "\"", stored->sync_at);
	wse_text_add(out, "/>\n");
}

/* Our elements have a prefix, since a default namespace would leak into the request. */
void wse_stored_write(const wse_stored *stored, wse_span request, wse_text *out)
{
	wse_text_addf(out, DECLARATION "<stored:Subscription xmlns:stored=\"%s\" format=\"%d\"",
	              WSE_NS, FORMAT);
	add_attribute(out, "id", stored->origin.id.text);
	add_attribute(out, "paused", flag_name(stored->paused));
	add_attribute(out, "inProcess", stored->in_process ? flag_name(true) : NULL);
	if (stored->edition)
		wse_text_addf(out, " edition=\"%" PRIu32 "\"", stored->edition);
	wse_text_add(out, ">\n  <stored:Subscriber");
	add_attribute(out, "owner", stored->origin.owner);
	add_attribute(out, "admin", stored->origin.by_admin ? flag_name(true) : NULL);
	add_attribute(out, "baseUrl", stored->origin.base_url);
	add_attribute(out, "local", flag_name(stored->origin.local));
	wse_text_add(out, "/>\n  <stored:Lease");
	add_attribute(out, "kind", lease_name(stored->lease_kind));
	add_attribute(out, "expires", wse_xsd_time(stored->expires).text);
	wse_text_add(out, "/>\n");
	add_start(out, stored);
	wse_text_add(out, "  <stored:Request");
	add_attribute(out, "dialect", stored->dialect);
	add_attribute(out, "source", stored->source);
	wse_text_add(out, ">");
	wse_text_add_span(out, request);
	wse_text_add(out, "</stored:Request>\n</stored:Subscription>\n");
}

static void add_document(wse_text *out, xmlNode *root)
{
	wse_text_add(out, DECLARATION);
	wse_xml_add_element(out, root);
	wse_text_add(out, "\n");
}

void wse_stored_amend(wse_stored_document *document, const wse_lease *lease, bool paused,
                      wse_text *out)
{
	xmlNode *root = xmlDocGetRootElement(document->tree);
	xmlNode *element = wse_xml_child(root, WSE_NS, "Lease");
	xmlSetProp(root, BAD_CAST "paused", BAD_CAST flag_name(paused));
	xmlSetProp(element, BAD_CAST "kind", BAD_CAST lease_name(lease->kind));
	xmlSetProp(element, BAD_CAST "expires", BAD_CAST wse_xsd_time(lease->expires).text);
	add_document(out, root);
}

static void set_position(xmlNode *element, const char *name, wse_position position)
{
	char text[24];
	snprintf(text, sizeof(text), "%" PRIu64, position);
	xmlSetProp(element, BAD_CAST name, BAD_CAST text);
}

void wse_stored_amend_start(wse_stored_document *document, const char *pool, wse_position start,
                            wse_position sync_at, wse_text *out)
{
	xmlNode *root = xmlDocGetRootElement(document->tree);
	xmlNode *element = wse_xml_child(root, WSE_NS, "Start");
	xmlSetProp(element, BAD_CAST "pool", BAD_CAST pool);
	set_position(element, "position", start);
	if (sync_at)
		set_position(element, "syncAt", sync_at);
	else
		xmlUnsetProp(element, BAD_CAST "syncAt");
	add_document(out, root);
}

/* Borrowed from the tree. With no DTD there are no entities, so a value is a single node. */
static const char *attribute(const xmlNode *element, const char *name)
{
	const xmlAttr *found = xmlHasNsProp(element, BAD_CAST name, NULL);
	if (!found)
		return NULL;
	return found->children ? (const char *)found->children->content : "";
}

static wse_status refuse(const xmlNode *element, const char *name, const char *expected,
                         wse_error *err)
{
	return wse_fail(err, WSE_INVALID, "\"%s\" of <%s> must be %s", name,
	                (const char *)element->name, expected);
}

static wse_status read_number(const xmlNode *element, const char *name, uint64_t *number_r,
                              wse_error *err)
{
	const char *text = attribute(element, name);
	if (!text || !*text || text[strspn(text, "0123456789")])
		return refuse(element, name, "a number", err);
	errno = 0;
	*number_r = strtoull(text, NULL, 10);
	return errno ? refuse(element, name, "a number of 64 bits", err) : WSE_OK;
}

static wse_status read_flag(const xmlNode *element, const char *name, bool *flag_r, wse_error *err)
{
	const char *text = attribute(element, name);
	*flag_r = wse_same(text, flag_name(true));
	return wse_same(text, flag_name(*flag_r)) ? WSE_OK
	                                          : refuse(element, name, "true or false", err);
}

static wse_status read_time(const xmlNode *element, const char *name, int64_t *time_r,
                            wse_error *err)
{
	const char *text = attribute(element, name);
	if (!text || wse_xsd_read_time(text, time_r, err) != WSE_OK)
		return refuse(element, name, "a dateTime", err);
	return WSE_OK;
}

static wse_status find(const xmlNode *root, const char *name, const xmlNode **element_r,
                       wse_error *err)
{
	*element_r = wse_xml_child(root, WSE_NS, name);
	return *element_r ? WSE_OK : wse_fail(err, WSE_INVALID, "<%s> is missing", name);
}

static wse_status check_format(const xmlNode *root, wse_error *err)
{
	uint64_t format = 0;
	if (!wse_xml_is(root, WSE_NS, "Subscription"))
		return wse_fail(err, WSE_INVALID, "it is not a subscription stored by wsevent");
	WSE_TRY(read_number(root, "format", &format, err));
	if (format > FORMAT)
		return wse_fail(err, WSE_UNSUPPORTED,
		                "a newer wsevent wrote it, in format %" PRIu64
		                "; this one reads format %d",
		                format, FORMAT);
	return format ? WSE_OK : refuse(root, "format", "1 or more", err);
}

static wse_status read_origin(const xmlNode *root, wse_origin *origin, wse_error *err)
{
	const char *id = attribute(root, "id");
	if (!id || !wse_uuid_parse(wse_span_of(id), &origin->id))
		return refuse(root, "id", "a UUID", err);
	const xmlNode *subscriber;
	WSE_TRY(find(root, "Subscriber", &subscriber, err));
	origin->owner = attribute(subscriber, "owner");
	origin->by_admin = wse_same(attribute(subscriber, "admin"), flag_name(true));
	origin->base_url = attribute(subscriber, "baseUrl");
	if (!origin->base_url)
		return refuse(subscriber, "baseUrl", "given", err);
	return read_flag(subscriber, "local", &origin->local, err);
}

static wse_status read_lease(const xmlNode *root, wse_stored *stored, wse_error *err)
{
	const xmlNode *lease;
	WSE_TRY(find(root, "Lease", &lease, err));
	const char *kind = attribute(lease, "kind");
	bool is_time = wse_same(kind, lease_name(WSE_LEASE_TIME));
	stored->lease_kind = is_time ? WSE_LEASE_TIME : WSE_LEASE_DURATION;
	if (!wse_same(kind, lease_name(stored->lease_kind)))
		return refuse(lease, "kind", "duration or time", err);
	return read_time(lease, "expires", &stored->expires, err);
}

static wse_status read_start(const xmlNode *root, wse_stored *stored, wse_error *err)
{
	const xmlNode *start;
	WSE_TRY(find(root, "Start", &start, err));
	stored->pool = attribute(start, "pool");
	if (!stored->pool)
		return refuse(start, "pool", "given", err);
	if (attribute(start, "syncAt"))
		WSE_TRY(read_number(start, "syncAt", &stored->sync_at, err));
	return read_number(start, "position", &stored->start, err);
}

static wse_status read_edition(const xmlNode *root, uint32_t *edition_r, wse_error *err)
{
	uint64_t edition = 0;
	if (attribute(root, "edition"))
		WSE_TRY(read_number(root, "edition", &edition, err));
	*edition_r = (uint32_t)edition;
	return edition == *edition_r ? WSE_OK : refuse(root, "edition", "a number of 32 bits", err);
}

static wse_status read_tree(wse_stored_document *document, wse_error *err)
{
	const xmlNode *root = xmlDocGetRootElement(document->tree);
	wse_stored *stored = &document->stored;
	WSE_TRY(check_format(root, err));
	WSE_TRY(read_flag(root, "paused", &stored->paused, err));
	if (attribute(root, "inProcess"))
		WSE_TRY(read_flag(root, "inProcess", &stored->in_process, err));
	WSE_TRY(read_edition(root, &stored->edition, err));
	WSE_TRY(read_origin(root, &stored->origin, err));
	WSE_TRY(read_lease(root, stored, err));
	WSE_TRY(read_start(root, stored, err));
	WSE_TRY(find(root, "Request", &document->request, err));
	stored->source = attribute(document->request, "source");
	stored->dialect = attribute(document->request, "dialect");
	return stored->dialect ? WSE_OK : refuse(document->request, "dialect", "given", err);
}

wse_status wse_stored_read(wse_span bytes, wse_stored_document *document_r, wse_error *err)
{
	*document_r = (wse_stored_document){ 0 };
	if (wse_xml_parse(bytes, NULL, WSE_XML_MAX_DEPTH, &document_r->tree, err) != WSE_OK)
		return wse_fail(err, WSE_INVALID, "%s", err->text);
	wse_status status = read_tree(document_r, err);
	if (status != WSE_OK)
		wse_stored_free(document_r);
	return status;
}

wse_status wse_stored_read_as(const char *id, wse_span bytes, wse_stored_document *document_r,
                              wse_error *err)
{
	WSE_TRY(wse_stored_read(bytes, document_r, err));
	if (wse_same(document_r->stored.origin.id.text, id))
		return WSE_OK;
	wse_fail(err, WSE_INVALID, "it holds another subscription, %s",
	         document_r->stored.origin.id.text);
	wse_stored_free(document_r);
	return WSE_INVALID;
}

void wse_stored_free(wse_stored_document *document)
{
	xmlFreeDoc(document->tree);
	*document = (wse_stored_document){ 0 };
}
