/* Secrets in messages, which are known by the names that they go under. */
#ifndef WSE_CORE_SECRETS_H
#define WSE_CORE_SECRETS_H

#include "base/text.h"

#define WSE_HIDDEN "(hidden)"

/* Such as "Password", "access_token" or "Authorization". */
bool wse_names_secret(wse_span name);
/*
 * Adds about `limit` bytes of XML, JSON, headers or other text, well-formed or not. It hides what
 * stands under a secret's name, and each URL's user, password, query and token.
 */
void wse_add_without_secrets(wse_text *out, wse_span text, size_t limit);

#endif
