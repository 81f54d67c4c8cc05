/* What a reload replaces: the certificates, and the users. */
#ifndef WSE_SERVER_CREDENTIALS_H
#define WSE_SERVER_CREDENTIALS_H

#include <openssl/ssl.h>

#include "base/settings/settings.h"
#include "server/users.h"

/* Each is NULL unless it is configured. */
typedef struct {
	SSL_CTX *tls;
	wse_users *basic;
	wse_users *digest;
} wse_credentials;

wse_status wse_credentials_read(const wse_settings *settings, wse_credentials *credentials_r,
                                wse_error *err);
void wse_credentials_free(wse_credentials *credentials);

#endif
