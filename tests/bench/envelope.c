#include "tests/bench/envelope.h"

#include <stdatomic.h>

#include "tests/bench/ledger.h"

#define WSA "http://schemas.xmlsoap.org/ws/2004/08/addressing"
#define WSE "http://schemas.xmlsoap.org/ws/2004/08/eventing"
#define WSEN "http://schemas.xmlsoap.org/ws/2004/09/enumeration"
#define WSMAN "http://schemas.dmtf.org/wbem/wsman/1/wsman"
#define ANONYMOUS WSA "/role/anonymous"

#define REQUEST_HEADERS                                               \
	"<a:ReplyTo><a:Address>" ANONYMOUS "</a:Address></a:ReplyTo>" \
	"<w:ResourceURI>" SOURCE_URI "</w:ResourceURI>"
#define BODY "</s:Header><s:Body>"
#define ONE_MIB "<w:MaxEnvelopeSize>1048576</w:MaxEnvelopeSize>"
#define MOST_ELEMENTS "10000"

static void begin(wse_text *text, const char *to, const char *action)
{
	static atomic_size_t serial;
	wse_text_resize(text, 0);
	wse_text_addf(text,
	              "<s:Envelope xmlns:s='http://www.w3.org/2003/05/soap-envelope' xmlns:a='" WSA
	              "' xmlns:w='" WSMAN ".xsd'><s:Header><a:To>%s</a:To><a:Action>%s</a:Action>"
	              "<a:MessageID>uuid:00000000-0000-4000-8000-%012zx</a:MessageID>",
	              to, action, ++serial);
}

static void add_delivery(wse_text *text, const subscription *wanted)
{
	static const char *const modes[] = {
		[MODE_PUSH] = WSE "/DeliveryModes/Push",
		[MODE_EVENTS] = WSMAN "/Events",
		[MODE_PULL] = WSMAN "/Pull",
	};
	wse_text_addf(text, "<e:Delivery Mode='%s'>", modes[wanted->mode]);
	if (wanted->notify_to)
		wse_text_addf(text, "<e:NotifyTo><a:Address>%s</a:Address></e:NotifyTo>",
		              wanted->notify_to);
	if (wanted->mode == MODE_EVENTS)
		wse_text_add(text, "<w:MaxElements>" MOST_ELEMENTS "</w:MaxElements>" ONE_MIB);
	wse_text_add(text, "</e:Delivery>");
}

void envelope_subscribe(wse_text *text, const subscription *wanted)
{
	begin(text, "http://127.0.0.1/wsman", WSE "/Subscribe");
	wse_text_add(text, REQUEST_HEADERS);
	if (wanted->subject)
		wse_text_addf(text,
		              "<w:SelectorSet><w:Selector Name='Subject'>%s</w:Selector>"
		              "</w:SelectorSet>",
		              wanted->subject);
	wse_text_add(text, BODY "<e:Subscribe xmlns:e='" WSE "'>");
	add_delivery(text, wanted);
	wse_text_add(text, "<e:Expires>PT1H</e:Expires>");
	if (wanted->xpath)
		wse_text_addf(text,
		              "<w:Filter xmlns:b='" EVENT_NS "' Dialect='" WSMAN
		              "/filter/eventRootXPath'>%s</w:Filter>",
		              wanted->xpath);
	wse_text_add(text, "</e:Subscribe>" ENVELOPE_TAIL);
}

void envelope_pull(wse_text *text, const char *context)
{
	begin(text, "http://127.0.0.1/wsman", WSEN "/Pull");
	wse_text_addf(text,
	              REQUEST_HEADERS ONE_MIB BODY
	              "<n:Pull xmlns:n='" WSEN "'><n:EnumerationContext>%s</n:EnumerationContext>"
	              "<n:MaxElements>" MOST_ELEMENTS "</n:MaxElements></n:Pull>" ENVELOPE_TAIL,
	              context);
}

void envelope_ack(wse_text *text, wse_span message_id)
{
	begin(text, ANONYMOUS, WSMAN "/Ack");
	wse_text_addf(text, "<a:RelatesTo>%.*s</a:RelatesTo>" BODY ENVELOPE_TAIL,
	              (int)message_id.size, message_id.data);
}

void envelope_push_head(wse_text *text)
{
	begin(text, "http://127.0.0.1/0", WSMAN "/Event");
	wse_text_add(text, BODY);
}
