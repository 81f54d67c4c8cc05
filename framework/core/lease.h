/* How long a subscription lives. */
#ifndef WSE_CORE_LEASE_H
#define WSE_CORE_LEASE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef enum {
	WSE_LEASE_DEFAULT,  /* the subscriber did not say */
	WSE_LEASE_DURATION, /* runs on wse_now(), so a step of the wall clock does not move it */
	WSE_LEASE_TIME,
} wse_lease_kind;

typedef struct {
	wse_lease_kind kind;
	int64_t ms;   /* a duration, or a time since 1970 */
	bool exact;   /* fail rather than grant less */
	bool endless; /* a century, whatever the policy; not for a subscriber to ask */
} wse_lease_request;

typedef struct {
	wse_lease_kind kind; /* a duration or a time */
	int64_t length;      /* as granted */
	int64_t expires;     /* by wse_wall() */
	int64_t deadline;    /* by wse_now() */
} wse_lease;

typedef struct {
	int64_t fallback;
	int64_t longest;
} wse_lease_policy;

/* An xs:duration or an xs:dateTime; NULL asks for the default. Else WSE_BAD_LEASE. */
wse_status wse_lease_read(const char *text, wse_lease_request *request_r, wse_error *err);
/* WSE_BAD_LEASE if it would be over already, or is exact and too long. */
wse_status wse_lease_grant(const wse_lease_policy *policy, const wse_lease_request *request,
                           wse_lease *lease_r, wse_error *err);
/* A lease that was stored. */
wse_lease wse_lease_resume(wse_lease_kind kind, int64_t expires);
/* Milliseconds; zero once it is over. */
int64_t wse_lease_left(const wse_lease *lease);

#endif
