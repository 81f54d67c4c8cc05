#include "exchange.h"

#include <libxml/parser.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"
#include "request.h"
#include "xml.h"

/* Milliseconds. A Subscribe may have to wait for a plugin upstream. */
#define PATIENCE 15000

static wse_status status_of(const char *subcode)
{
	static const struct {
		const char *name;
		wse_status status;
	} kinds[] = {
		{ "TimedOut", WSE_TIMED_OUT },
		{ "InvalidBookmark", WSE_EXPIRED },
		{ "UnsupportedFeature", WSE_UNSUPPORTED },
		{ "DestinationUnreachable", WSE_NOT_FOUND },
		{ "InvalidEnumerationContext", WSE_NOT_FOUND },
	};
	const char *colon = strchr(subcode, ':');
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(colon ? colon + 1 : subcode, kinds[i].name) == 0)
			return kinds[i].status;
	}
	return WSE_UNAVAILABLE;
}

static void read_fault(xmlNode *fault, wse_error *err)
{
	xmlNode *code = xml_child(fault, SOAP, "Code");
	xmlNode *subcode = xml_child(code, SOAP, "Subcode");
	char *name = xml_text(xml_child(subcode ? subcode : code, SOAP, "Value"));
	char *reason = xml_text(xmlFirstElementChild(xml_child(fault, SOAP, "Reason")));
	wse_fail(err, status_of(name ? name : ""), "%s (%s)", reason ? reason : "no reason",
	         name ? name : "no code");
	free(name);
	free(reason);
}

static void stop_at_doctype(void *parser, const xmlChar *name, const xmlChar *public_id,
                            const xmlChar *system_id)
{
	(void)name, (void)public_id, (void)system_id;
	xmlStopParser(parser);
}

/* NULL unless it is XML. SOAP allows no DTD, so none is read. */
static xmlDoc *parse(const fetch_reply *fetched)
{
	xmlParserCtxt *parser = xmlNewParserCtxt();
	if (!parser)
		abort();
	parser->sax->internalSubset = stop_at_doctype;
	xmlDoc *doc = xmlCtxtReadMemory(parser, fetched->body, (int)fetched->size, NULL, NULL,
	                                XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING);
	xmlFreeParserCtxt(parser);
	return doc;
}

static soap_reply read_reply(const fetch_reply *fetched, xmlNode *envelope)
{
	xmlNode *body = xml_child(envelope, SOAP, "Body");
	soap_reply reply = { .header = xml_child(envelope, SOAP, "Header"),
		             .content = xmlFirstElementChild(body) };
	if (!fetched->status)
		wse_fail(&reply.err, WSE_UNAVAILABLE, "%s", fetched->failure);
	else if (xml_is(reply.content, SOAP, "Fault"))
		read_fault(reply.content, &reply.err);
	else if (fetched->status == 401)
		wse_fail(&reply.err, WSE_UNAVAILABLE,
		         "user or password is missing or wrong (HTTP 401)");
	else if (fetched->status != 200 || !body)
		wse_fail(&reply.err, WSE_UNAVAILABLE, "the answer (HTTP %d) is no SOAP 1.2 reply",
		         fetched->status);
	return reply;
}

static void on_fetched(wse_plugin *plugin, const fetch_reply *fetched, void *arg)
{
	(void)plugin;
	channel *self = arg;
	xmlDoc *doc = fetched->status ? parse(fetched) : NULL;
	soap_reply reply = read_reply(fetched, xmlDocGetRootElement(doc));
	reply_handler *handler = self->handler;
	self->handler = NULL;
	handler(self->arg, &reply);
	xmlFreeDoc(doc);
}

void channel_send(channel *self, char *request, int64_t wait, reply_handler *handler, void *arg)
{
	static const char *const headers[] = { "Content-Type: application/soap+xml;charset=UTF-8",
		                               NULL };
	fetch_request fetch = {
		.url = wse_config_text(self->plugin, "url"),
		.headers = headers,
		.body = request,
		.size = strlen(request),
		.max_size = LARGEST_REPLY,
		.timeout = wait + PATIENCE,
		.done = on_fetched,
		.arg = self,
	};
	self->handler = handler;
	self->arg = arg;
	fetcher_start(self->fetcher, &fetch);
	free(request);
}

void channel_cancel(channel *self)
{
	fetcher_cancel(self->fetcher);
	self->handler = NULL;
}
