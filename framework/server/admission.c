#include "server/admission.h"

#include "server/connection.h"
#include "server/tls.h"

/* 401 where a password could help, and 403 where none can. */
static int ask_for_password(wse_request *request)
{
	return wse_login_challenge(request->connection->site->logins, request) ? 401 : 403;
}

static bool check_login(wse_request *request, wse_refusal *refusal)
{
	switch (request->login.stage) {
	case WSE_LOGIN_FAILED:
		return wse_refuse(refusal, ask_for_password(request),
		                  "wrong user name or password");
	case WSE_LOGIN_STALE:
		return wse_refuse(refusal, ask_for_password(request), "the nonce is old or used");
	case WSE_LOGIN_TIMED_OUT:
		return wse_refuse(refusal, 503, "too many passwords are waiting to be checked");
	default:
		return true;
	}
}

/* With both, the password names the user and the certificate only the machine. */
static bool identify(wse_request *request, wse_refusal *refusal)
{
	const wse_connection *connection = request->connection;
	wse_caller *caller = &request->caller;
	wse_error err;
	if (request->login.stage == WSE_LOGIN_PASSED)
		caller->user = request->login.user;
	else if (!connection->stream.tls)
		caller->user = NULL;
	else if (wse_tls_user(connection->stream.tls, &request->certified_user, &err) == WSE_OK)
		caller->user = request->certified_user;
	else
		return wse_refuse(refusal, 403, "the client's certificate names no user: %s",
		                  err.text);
	caller->roles = wse_roles_of(&connection->site->roles, caller);
	return true;
}

static bool check_role(wse_request *request, unsigned needed, wse_refusal *refusal)
{
	const wse_caller *caller = &request->caller;
	if (caller->roles & needed)
		return true;
	const char *role = wse_role_name(needed);
	const char *section = request->connection->site->section;
	if (caller->user)
		return wse_refuse(refusal, 403, "%s lacks the role %s, which %s.%s grants",
		                  caller->user, role, section,
		                  needed & WSE_ROLE_PUBLISH ? "publishers" : "admins");
	return wse_refuse(refusal, ask_for_password(request),
	                  "this needs the role %s: give a user's credentials, use control.sock, or "
	                  "grant it in %s.anonymous",
	                  role, section);
}

static bool check_host(wse_request *request, bool open, wse_refusal *refusal)
{
	const char *host = wse_request_header(request, "Host");
	if (request->caller.user || !host ||
	    wse_hosts_know(&request->connection->site->hosts, host))
		return true;
	return wse_refuse(refusal, open ? 403 : ask_for_password(request),
	                  "the Host \"%s\" is not in %s.hosts", host,
	                  request->connection->site->section);
}

static bool may_hold_token(const wse_request *request)
{
	return request->admission == WSE_ADMISSION_PLAIN &&
	       (request->binding.route->roles & WSE_TAKES_TOKENS) &&
	       request->connection->site->keyring.token && !request->caller.user;
}

/* Where only a token could help, the handler says so in a SOAP fault, as for a wrong one. */
static bool ask_for_token(wse_request *request, const wse_refusal *refusal)
{
	if (request->admission != WSE_ADMISSION_REPEATED || request->caller.user ||
	    refusal->status != 403)
		return false;
	request->login.token_refusal = "this needs a UsernameToken in the Security header";
	return true;
}

bool wse_admit(wse_request *request, wse_refusal *refusal)
{
	if (request->connection->peer.control) {
		request->caller.roles = WSE_EVERY_ROLE;
		return true;
	}
	/* The handler words that refusal, as a SOAP fault. */
	if (request->login.token_refusal)
		return true;
	unsigned needed = request->binding.route->roles;
	bool open = needed == 0;
	if (!(open || check_login(request, refusal)) || !identify(request, refusal))
		return false;
	if (may_hold_token(request)) {
		request->admission = WSE_ADMISSION_PROVISIONAL;
		request->caller.roles = 0;
		return true;
	}
	if (!open && !check_role(request, needed, refusal))
		return ask_for_token(request, refusal);
	return check_host(request, open, refusal);
}
