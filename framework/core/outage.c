#include "core/outage.h"

#include "base/log.h"

bool wse_outage_is_on(const wse_outage *outage)
{
	return outage->cause.status != WSE_OK;
}

void wse_outage_begin(wse_outage *outage, const wse_error *cause)
{
	if (!wse_outage_is_on(outage))
		wse_log_line(WSE_ERROR, "%s", cause->text);
	outage->cause = *cause;
}

void wse_outage_end(wse_outage *outage)
{
	if (wse_outage_is_on(outage))
		wse_log_line(WSE_INFO, "%s", outage->recovery);
	outage->cause.status = WSE_OK;
}

wse_status wse_outage_check(const wse_outage *outage, wse_error *err)
{
	if (wse_outage_is_on(outage))
		*err = outage->cause;
	return outage->cause.status;
}
