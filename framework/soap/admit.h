/* The checks that stand between a well-formed envelope and its operation. */
#ifndef WSE_SOAP_ADMIT_H
#define WSE_SOAP_ADMIT_H

#include "soap/call.h"

/*
 * Sets call->operation, once the headers are in order and the action fits the Body. `http_action`
 * is the SOAPAction that came with the request, or NULL.
 */
wse_status wse_call_admit(wse_call *call, const char *http_action);

#endif
