/* GET /openapi.json */
#include "api/routes.h"
#include "base/memory.h"

static const char description[] =
#include "generated/openapi.inc"
	;

void wse_api_describe(wse_request *request, void *context WSE_UNUSED)
{
	wse_reply(request, 200, "application/json", wse_span_of(description));
}
