/* Symmetric signatures, as Standard Webhooks 1.0 specifies them. */
#ifndef WSE_API_WEBHOOK_SIGNATURE_H
#define WSE_API_WEBHOOK_SIGNATURE_H

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

typedef struct wse_signing_key wse_signing_key;

/* From "whsec_" and base64. WSE_INVALID, in words that repeat nothing of the secret. */
wse_status wse_signing_key_read(const char *secret, wse_signing_key **key_r, wse_error *err);
void wse_signing_key_free(wse_signing_key **key);

/* Adds the value of webhook-signature. `timestamp` is in seconds since 1970. */
void wse_signature_add(wse_text *out, const wse_signing_key *key, const char *message_id,
                       int64_t timestamp, wse_span body);

#endif
