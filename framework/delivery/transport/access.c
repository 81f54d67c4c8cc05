#include "delivery/transport/access.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"

wse_status wse_access_check_address(const wse_access *access, const wse_address *address,
                                    wse_error *err)
{
	const char *refusal =
		wse_address_refusal(&access->policy->addresses, address, access->local);
	if (!refusal)
		return WSE_OK;
	char text[INET6_ADDRSTRLEN];
	wse_address_format(address, text);
	return wse_fail(err, WSE_BAD_SINK, "the sink's address %s is %s", text, refusal);
}

static wse_status choose_certificate(wse_access *access, const wse_sink *sink, const wse_url *url,
                                     wse_error *err)
{
	if (!url->tls && (sink->needs_tls || sink->needs_certificate || sink->thumbprint))
		return wse_fail(err, WSE_BAD_SINK,
		                "the authentication asked for needs a sink with an https URL");
	access->identity = wse_credentials_find_certificate(access->policy->credentials, url,
	                                                    sink->thumbprint);
	if (!access->identity && (sink->needs_certificate || sink->thumbprint))
		return wse_fail(err, WSE_BAD_SINK,
		                "no [sink] section has a client certificate%s for this sink",
		                sink->thumbprint ? " with that thumbprint" : "");
	return WSE_OK;
}

/* Digest writes the name into a header as it is, and in Basic a colon would end it. */
static bool is_user_name(const char *name)
{
	for (; *name; name++)
		if (iscntrl((unsigned char)*name) || *name == ':')
			return false;
	return true;
}

static wse_status use_password(wse_access *access, const char *user, const char *password,
                               wse_sink_auth auth, wse_error *err)
{
	if (!is_user_name(user))
		return wse_fail(err, WSE_BAD_SINK,
		                "the user name for the sink has a colon or a control character");
	access->user = wse_strdup(user);
	access->password = wse_strdup(password);
	access->auth = auth;
	return WSE_OK;
}

static wse_status choose_password(wse_access *access, const wse_sink *sink, const wse_url *url,
                                  wse_error *err)
{
	if (sink->auth == WSE_AUTH_NONE)
		return WSE_OK;
	const char *user = sink->user ? sink->user : url->user;
	const char *password = sink->user ? sink->password : url->password;
	if (user && password)
		return use_password(access, user, password, sink->auth, err);

	bool stated = sink->auth != WSE_AUTH_UNSTATED;
	const wse_credential *stored =
		wse_credentials_find_password(access->policy->credentials, url, user, sink->auth);
	if (stored)
		return use_password(access, stored->user, stored->password,
		                    stated ? sink->auth : stored->auth, err);
	if (user || stated)
		return wse_fail(
			err, WSE_BAD_SINK,
			"the request has no password for the sink, and no [sink] section has "
			"one for this URL, user and kind of authentication");
	return WSE_OK;
}

static wse_status grant(wse_access *access, const wse_sink *sink, const wse_url *url,
                        wse_error *err)
{
	wse_address literal;
	if (wse_address_parse(url->host, &literal))
		WSE_TRY(wse_access_check_address(access, &literal, err));
	WSE_TRY(choose_certificate(access, sink, url, err));
	return choose_password(access, sink, url, err);
}

wse_status wse_access_new(const wse_sink_policy *policy, const wse_sink *sink, bool local,
                          wse_access **access_r, wse_error *err)
{
	wse_url url;
	WSE_TRY(wse_url_parse(sink->url, &url, err));
	*access_r = WSE_NEW(wse_access);
	**access_r = (wse_access){ .policy = policy, .local = local };
	wse_status status = grant(*access_r, sink, &url, err);
	if (status != WSE_OK)
		wse_access_free(access_r);
	wse_url_free(&url);
	return status;
}

void wse_access_free(wse_access **access)
{
	if (!*access)
		return;
	free((*access)->user);
	free((*access)->password);
	free(*access);
	*access = NULL;
}

/* With its NUL, so that no two lists of fields run together into the same bytes. */
static void add_field(wse_text *key, const char *field)
{
	if (field)
		wse_text_add_span(key, (wse_span){ field, strlen(field) + 1 });
}

/* The only way in which a URL's path bears on access. */
static void add_scopes(wse_text *key, const wse_credential *credential, const char *text)
{
	wse_url url;
	wse_error ignored;
	if (!credential || wse_url_parse(text, &url, &ignored) != WSE_OK)
		return;
	for (; credential; credential = credential->next)
		wse_text_add(key, wse_url_is_within(&url, &credential->scope) ? "+" : "-");
	wse_url_free(&url);
}

void wse_access_add_key(wse_text *key, const wse_sink_policy *policy, const wse_sink *sink,
                        bool local)
{
	const unsigned char flags[] = {
		local,        sink->auth,       sink->needs_tls,    sink->needs_certificate,
		!!sink->user, !!sink->password, !!sink->thumbprint,
	};
	wse_text_add_span(key, (wse_span){ (const char *)flags, sizeof(flags) });
	add_field(key, sink->user);
	add_field(key, sink->password);
	add_field(key, sink->thumbprint);
	wse_text_add_span(key, wse_url_head(sink->url));
	add_field(key, "");
	add_scopes(key, policy->credentials, sink->url);
}
