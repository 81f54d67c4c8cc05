/* What the policy grants one sink: the addresses that it may have, and what is shown to it. */
#ifndef WSE_DELIVERY_ACCESS_H
#define WSE_DELIVERY_ACCESS_H

#include "delivery/transport/policy_private.h"

typedef struct {
	const wse_sink_policy *policy;
	bool local;
	char *user; /* NULL: no HTTP authentication */
	char *password;
	wse_sink_auth auth;
	const wse_credential *identity; /* holds the client certificate; or NULL */
} wse_access;

/* It borrows the policy but not the sink. Fails with WSE_BAD_SINK. */
wse_status wse_access_new(const wse_sink_policy *policy, const wse_sink *sink, bool local,
                          wse_access **access_r, wse_error *err);
void wse_access_free(wse_access **access);

/* Fails with WSE_BAD_SINK unless the sink may have this address. */
wse_status wse_access_check_address(const wse_access *access, const wse_address *address,
                                    wse_error *err);

/* Adds bytes that are equal only for sinks on one host and port with equal access. It is quick. */
void wse_access_add_key(wse_text *key, const wse_sink_policy *policy, const wse_sink *sink,
                        bool local);

#endif
