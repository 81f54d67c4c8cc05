/* Endpoint references, as the headers that address a message to them. */
#ifndef WSE_SOAP_ENDPOINT_H
#define WSE_SOAP_ENDPOINT_H

#include "core/limits.h"
#include "soap/envelope.h"

/* Trimmed, for the caller to free; NULL if the reference has none. */
char *wse_endpoint_address(const xmlNode *reference);
/* Does the address mean "on this connection"? An empty one does. */
bool wse_endpoint_is_anonymous(const char *address);

/*
 * Adds the reference's properties and parameters as header blocks that declare their namespaces.
 * WSE_INVALID if one would pose as a header that steers the message; or WSE_TOO_LARGE.
 */
wse_status wse_endpoint_echo(const xmlNode *reference, const wse_addressing *addressing,
                             const wse_limits *limits, wse_text *out, wse_error *err);

#endif
