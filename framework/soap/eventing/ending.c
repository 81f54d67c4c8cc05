/* SubscriptionEnd. */
#include "soap/eventing/eventing.h"
#include "soap/style.h"

static const char *status_for(wse_end_cause cause)
{
	switch (cause) {
	case WSE_END_DELIVERY_FAILED:
	case WSE_END_REFUSED:
		return "DeliveryFailure";
	case WSE_END_SHUTDOWN:
		return "SourceShuttingDown";
	default:
		return "SourceCancelling";
	}
}

void wse_eventing_add_ending(wse_text *out, const char *ns, wse_end_cause cause, const char *reason)
{
	wse_text_addf(out, "<wse:Status>%s/%s</wse:Status><wse:Reason xml:lang=\"en\">", ns,
	              status_for(cause));
	wse_xml_add_text(out, wse_span_of(reason));
	wse_text_add(out, "</wse:Reason>");
}

void wse_eventing_write_end(const wse_message *message, wse_end_cause cause, const char *reason,
                            wse_text *out)
{
	wse_style_open_end(message, WSE_EVENTING_XMLNS, WSE_END_ACTION, out);
	wse_envelope_open_body(out);
	wse_text_add(out, "<wse:SubscriptionEnd>");
	wse_eventing_add_manager(out, message->subscription);
	wse_eventing_add_ending(out, WSE_EVENTING_NS, cause, reason);
	wse_text_add(out, "</wse:SubscriptionEnd>");
	wse_envelope_close_body(out);
}
