/* An event's content as one JSON value, written straight from the stored bytes. */
#ifndef WSE_API_WEBHOOK_PAYLOAD_H
#define WSE_API_WEBHOOK_PAYLOAD_H

#include "core/event.h"

/*
 * Adds published JSON as that JSON, and a line of text or an XML element as a string. Returns the
 * media type: application/json, text/plain or application/xml.
 */
const char *wse_payload_add(wse_text *out, const wse_event *event);
/* Adds valid UTF-8 as a JSON string. */
void wse_payload_add_string(wse_text *out, wse_span text);

#endif
