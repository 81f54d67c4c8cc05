#include "server/credentials.h"

#include "base/log.h"
#include "server/tls.h"

static wse_status read_users(const wse_settings *settings, const char *key, wse_users_format format,
                             wse_users **users_r, wse_error *err)
{
	const char *path = wse_setting_text(settings, "server", key);
	if (!path || wse_users_read(path, format, users_r, err) == WSE_OK)
		return WSE_OK;
	return wse_setting_fail(settings, "server", key, 0, err, "server.%s: %s", key, err->text);
}

static wse_status read_all(const wse_settings *settings, wse_credentials *credentials,
                           wse_error *err)
{
	WSE_TRY(wse_tls_context_new(settings, &credentials->tls, err));
	WSE_TRY(read_users(settings, "users", WSE_HTPASSWD, &credentials->basic, err));
	WSE_TRY(read_users(settings, "digest_users", WSE_HTDIGEST, &credentials->digest, err));
	const char *stranded =
		credentials->basic && credentials->digest
			? wse_users_missing_from(credentials->basic, credentials->digest)
			: NULL;
	if (stranded)
		wse_log_line(WSE_WARNING,
		             "%s is not in server.digest_users, so clients that prefer Digest, as "
		             "wsman does, must be told to use Basic",
		             stranded);
	return WSE_OK;
}

wse_status wse_credentials_read(const wse_settings *settings, wse_credentials *credentials_r,
                                wse_error *err)
{
	*credentials_r = (wse_credentials){ 0 };
	wse_status status = read_all(settings, credentials_r, err);
	if (status != WSE_OK)
		wse_credentials_free(credentials_r);
	return status;
}

void wse_credentials_free(wse_credentials *credentials)
{
	SSL_CTX_free(credentials->tls);
	credentials->tls = NULL;
	wse_users_free(&credentials->basic);
	wse_users_free(&credentials->digest);
}
