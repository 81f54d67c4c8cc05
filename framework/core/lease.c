#include "core/lease.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/xsd/xsd.h"

wse_status wse_lease_read(const char *text, wse_lease_request *request_r, wse_error *err)
{
	*request_r = (wse_lease_request){ .kind = WSE_LEASE_DEFAULT };
	if (!text)
		return WSE_OK;

	bool is_duration = wse_xsd_looks_like_duration(text);
	request_r->kind = is_duration ? WSE_LEASE_DURATION : WSE_LEASE_TIME;
	wse_status status = is_duration ? wse_xsd_read_duration(text, &request_r->ms, err)
	                                : wse_xsd_read_time(text, &request_r->ms, err);
	if (status != WSE_OK)
		return wse_fail(
			err, WSE_BAD_LEASE,
			"the expiry is neither a duration, such as PT10M, nor a dateTime: %s",
			err->text);
	return WSE_OK;
}

static wse_status refuse_as_over(const wse_lease_request *request, int64_t wall, wse_error *err)
{
	if (request->kind == WSE_LEASE_TIME)
		return wse_fail(err, WSE_BAD_LEASE, "the expiry %s is in the past; it is now %s",
		                wse_xsd_time(request->ms).text, wse_xsd_time(wall).text);
	return wse_fail(err, WSE_BAD_LEASE, "the expiry is a %s duration; ask for a longer one",
	                request->ms ? "negative" : "zero");
}

wse_status wse_lease_grant(const wse_lease_policy *policy, const wse_lease_request *request,
                           wse_lease *lease_r, wse_error *err)
{
	int64_t wall = wse_wall();
	if (request->endless) {
		*lease_r = wse_lease_resume(WSE_LEASE_DURATION, wall + WSE_DAYS(36500));
		return WSE_OK;
	}
	bool is_time = request->kind == WSE_LEASE_TIME;
	int64_t length = request->kind == WSE_LEASE_DEFAULT
	                         ? WSE_MIN(policy->fallback, policy->longest)
	                         : request->ms - (is_time ? wall : 0);
	if (length <= 0)
		return refuse_as_over(request, wall, err);
	if (length > policy->longest && request->exact)
		return wse_fail(err, WSE_BAD_LEASE, "the longest lease is %s (server.max_lease)",
		                wse_xsd_duration(policy->longest).text);

	length = WSE_MIN(length, policy->longest);
	*lease_r = (wse_lease){
		.kind = is_time ? WSE_LEASE_TIME : WSE_LEASE_DURATION,
		.length = length,
		.expires = wall + length,
		.deadline = wse_now() + length,
	};
	return WSE_OK;
}

wse_lease wse_lease_resume(wse_lease_kind kind, int64_t expires)
{
	int64_t left = expires - wse_wall();
	return (wse_lease){ kind, left, expires, wse_now() + left };
}

int64_t wse_lease_left(const wse_lease *lease)
{
	int64_t left = lease->kind == WSE_LEASE_TIME ? lease->expires - wse_wall()
	                                             : lease->deadline - wse_now();
	return WSE_MAX(left, 0);
}
