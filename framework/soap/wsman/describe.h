/* The option Describe: what an event's own XML does not say. */
#ifndef WSE_SOAP_WSMAN_DESCRIBE_H
#define WSE_SOAP_WSMAN_DESCRIBE_H

#include "soap/call.h"

/* If it is `described`, inside an element with its subject, action and the rest. */
void wse_wsman_add_event(wse_text *out, const wse_event *event, bool described);
/* For a described subscription to one source: a header with its chain, and any outage. */
void wse_wsman_add_origin(const wse_call *call, const wse_subscription *subscription,
                          wse_text *out);

#endif
