#include "tests/rig/subscriber.h"

#include "base/uuid.h"
#include "base/xml.h"

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static const char *escape(const char *value)
{
	wse_text text = { 0 };
	if (!value)
		return NULL;

	wse_xml_add_value(&text, wse_span_of(value));
	return test_keep(wse_text_take(&text));
}

/* `tag` is a name and its attributes. Without content there is no element. */
static const char *element(const char *tag, const char *xml)
{
	return xml ? test_format("<%s>%s</%.*s>", tag, xml, (int)strcspn(tag, " "), tag) : "";
}

static const char *leaf(const char *tag, const char *value)
{
	return element(tag, escape(value));
}

static const char *number(const char *tag, long value)
{
	return element(tag, value ? test_format("%ld", value) : NULL);
}

static const char *unless_empty(const char *tag, const char *xml)
{
	return element(tag, *xml ? xml : NULL);
}

static const char *join(const char *const *pieces)
{
	wse_text text = { 0 };

	for (; *pieces; pieces++)
		wse_text_add(&text, *pieces);
	return test_keep(wse_text_take(&text));
}

#define JOIN(...) join(WORDS(__VA_ARGS__))

static const char *endpoint(const char *tag, const char *url, const char *references)
{
	if (!url)
		return "";
	return element(tag, JOIN(leaf("wsa:Address", url),
	                         element("wsa:ReferenceParameters", references)));
}

const char *rig_envelope(const wse_rig *rig, const char *action, const char *headers,
                         const char *body)
{
	const char *header = JOIN(
		leaf("wsa:To", test_format("%s/wsman", rig_url(rig))), leaf("wsa:Action", action),
		leaf("wsa:MessageID", test_format("uuid:%s", wse_uuid_new().text)),
		endpoint("wsa:ReplyTo", RIG_WSA "/role/anonymous", NULL), or_empty(headers));

	return element("s:Envelope xmlns:s='" RIG_SOAP "' xmlns:wsa='" RIG_WSA
	               "' xmlns:wse='" RIG_WSE "' xmlns:wsen='" RIG_WSEN "' xmlns:wsman='" RIG_WSMAN
	               ".xsd' xmlns:ex='urn:example'",
	               JOIN(element("s:Header", header), element("s:Body", or_empty(body))));
}

/* Without one of its elements, a request would be taken for plain WS-Eventing. */
static const char *as_ws_management(const char *headers)
{
	return strstr(headers, "<wsman:") ? headers
	                                  : JOIN(headers, "<wsman:Locale xml:lang='en'/>");
}

static const char *subscribe_headers(const rig_terms *terms)
{
	const char *options = JOIN(leaf("wsman:Option Name='Since'", terms->since),
	                           leaf("wsman:Option Name='AcknowledgedPull'",
	                                terms->acknowledged_pull ? "true" : NULL));

	return JOIN(leaf("wsman:ResourceURI", terms->resource),
	            unless_empty("wsman:SelectorSet",
	                         leaf("wsman:Selector Name='Subject'", terms->subject)),
	            unless_empty("wsman:OptionSet", options), or_empty(terms->headers));
}

static const char *delivery(const rig_terms *terms)
{
	const char *url = terms->notify_to ? sink_url(terms->notify_to) : terms->notify_url;
	const char *usual_mode = url ? RIG_WSE "/DeliveryModes/Push" : RIG_PULL;

	return element(
		test_format("wse:Delivery Mode='%s'", terms->mode ? terms->mode : usual_mode),
		JOIN(endpoint("wse:NotifyTo", url, terms->references),
	             leaf("wsman:Heartbeats", terms->heartbeats),
	             number("wsman:MaxElements", terms->max_elements),
	             leaf("wsman:MaxTime", terms->max_time), or_empty(terms->delivery)));
}

static const char *subscribe_body(const rig_terms *terms)
{
	const char *dialect = terms->dialect ? terms->dialect : RIG_WSMAN "/filter/eventRootXPath";

	return element(
		"wse:Subscribe",
		JOIN(endpoint("wse:EndTo", terms->end_to ? sink_url(terms->end_to) : NULL, NULL),
	             delivery(terms), leaf("wse:Expires", terms->expires),
	             leaf(test_format("wsman:Filter Dialect='%s'", dialect), terms->filter),
	             leaf("wsman:Bookmark", terms->bookmark),
	             terms->send_bookmarks ? "<wsman:SendBookmarks/>" : "", or_empty(terms->body)));
}

const wse_rig_message *rig_try_subscribe(const wse_rig *rig, const rig_terms *terms)
{
	const char *path = terms->source ? test_format("/sources/%s", terms->source) : "/wsman";
	const char *request =
		rig_envelope(rig, RIG_WSE "/Subscribe", as_ws_management(subscribe_headers(terms)),
	                     subscribe_body(terms));

	return rig_soap(rig, path, request, .as = terms->as);
}

wse_rig_sub *rig_subscription(const wse_rig *rig, const wse_rig_message *reply)
{
	wse_rig_sub *sub = test_keep(WSE_NEW(wse_rig_sub));

	sub->rig = rig;
	sub->reply = reply;
	sub->identifier = rig_xpath(reply, "//wse:SubscriptionManager//wse:Identifier");
	sub->context = rig_xpath(reply, "//wsen:EnumerationContext");

	const char *colon = strrchr(sub->identifier, ':');
	sub->id = colon ? colon + 1 : sub->identifier;
	return sub;
}

wse_rig_sub *rig_subscribe(test_place at, const wse_rig *rig, const rig_terms *terms)
{
	const wse_rig_message *reply = rig_try_subscribe(rig, terms);
	if (!rig_check_status(at, reply, 200))
		test_abandon();

	wse_rig_sub *sub = rig_subscription(rig, reply);
	sub->as = terms->as;
	return sub;
}

static const wse_rig_message *manage(const wse_rig_sub *sub, const char *action,
                                     const char *headers, const char *body)
{
	headers =
		as_ws_management(JOIN(leaf("wse:Identifier", sub->identifier), or_empty(headers)));
	return rig_soap(sub->rig, "/wsman", rig_envelope(sub->rig, action, headers, body),
	                .as = sub->as);
}

const wse_rig_message *renew(const wse_rig_sub *sub, const char *expires)
{
	return manage(sub, RIG_WSE "/Renew", NULL,
	              element("wse:Renew", leaf("wse:Expires", expires)));
}

const wse_rig_message *get_status(const wse_rig_sub *sub)
{
	return manage(sub, RIG_WSE "/GetStatus", NULL, "<wse:GetStatus/>");
}

const wse_rig_message *unsubscribe(const wse_rig_sub *sub)
{
	return manage(sub, RIG_WSE "/Unsubscribe", NULL, "<wse:Unsubscribe/>");
}

const wse_rig_message *rig_pull(const rig_pulling *pulling)
{
	wse_rig_sub *sub = pulling->sub;
	const char *body =
		element("wsen:Pull", JOIN(leaf("wsen:EnumerationContext", sub->context),
	                                  leaf("wsen:MaxTime", pulling->max_time),
	                                  number("wsen:MaxElements", pulling->max_elements)));
	const wse_rig_message *reply = manage(sub, RIG_WSEN "/Pull", pulling->headers, body);
	const char *context = rig_xpath(reply, "//wsen:PullResponse/wsen:EnumerationContext");

	if (*context)
		sub->context = context;
	return reply;
}

json_int_t rig_count(const wse_rig_sub *sub, const char *name)
{
	json_t *view = rig_get_json(sub->rig, test_format("/subscriptions/%s", sub->id));
	json_t *count = json_object_get(view, name);

	if (!json_is_integer(count))
		FAIL("a subscription has no count called %s", name);
	return json_integer_value(count);
}

const char *rig_ending(const wse_rig_sub *sub)
{
	const char *path = test_format("/subscriptions/%s", sub->id);
	json_t *view = rig_json(rig_http(sub->rig, "GET", path, .as.control = true));

	return json_string_value(json_object_get(json_object_get(view, "ended"), "cause"));
}

const char *rig_file(const wse_rig_sub *sub)
{
	return rig_state(sub->rig, test_format("subscriptions/%s.xml", sub->id));
}
