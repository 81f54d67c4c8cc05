/* Any text as one token of a subject, in the characters that NATS allows in a bucket's keys. */
#ifndef WSE_REPOSITORY_NATS_KEY_H
#define WSE_REPOSITORY_NATS_KEY_H

#include "base/error.h"

/* The subject is the caller's to free. WSE_TOO_LARGE if a server would hang up on it. */
wse_status wse_key_subject(const char *prefix, const char *key, char **subject_r, wse_error *err);
/* The caller's to free. NULL if no key gives that token, as when it holds a dot. */
char *wse_key_of(const char *token);

#endif
