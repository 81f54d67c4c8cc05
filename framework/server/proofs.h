/* Remembers passwords that matched, so that a strong hash is paid for once. For any thread. */
#ifndef WSE_SERVER_PROOFS_H
#define WSE_SERVER_PROOFS_H

#include <stdbool.h>

typedef struct wse_proofs wse_proofs;

wse_proofs *wse_proofs_new(void);
void wse_proofs_free(wse_proofs **proofs);

/* Whether the password is known to match the hash. It is quick. */
bool wse_proofs_recall(wse_proofs *proofs, const char *password, const char *hash);
/* Whether it matches. It is slow, unless that is known. */
bool wse_proofs_check(wse_proofs *proofs, const char *password, const char *hash);

#endif
