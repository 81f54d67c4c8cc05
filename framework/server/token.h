/* Checks WS-UsernameTokens, and remembers them so that each is good once. For the loop's thread. */
#ifndef WSE_SERVER_TOKEN_H
#define WSE_SERVER_TOKEN_H

#include "server/request.h"

typedef struct wse_spent_tokens wse_spent_tokens;

wse_spent_tokens *wse_spent_tokens_new(void);
void wse_spent_tokens_free(wse_spent_tokens **spent);

bool wse_token_matches(const wse_token *token, const char *password);
/* Of a token that matches: NULL if it is young and new, else why it is refused. */
const char *wse_token_spend(wse_spent_tokens *spent, const wse_token *token);

#endif
