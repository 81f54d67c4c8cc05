/* GET /health */
#include "api/mediator/mediator.h"
#include "api/routes.h"
#include "api/values.h"
#include "host/host.h"
#include "server/http.h"

/* Returns whether the part is well. */
static bool add_part(json_t *parts, const char *name, wse_status status, const wse_error *err)
{
	bool is_ok = status == WSE_OK;
	json_array_append_new(parts, json_pack("{s:s, s:b, s:o}", "name", name, "ok", is_ok,
	                                       "cause", wse_api_text(is_ok ? NULL : err->text)));
	return is_ok;
}

static json_t *failed_sources(const wse_service *service)
{
	json_t *failed = json_array();
	const wse_source *source = NULL;
	for (size_t i = 0; (source = wse_catalog_at(service->reading.catalog, i)); i++) {
		wse_error err;
		if (wse_host_check_source(service->host, source, &err) != WSE_OK)
			json_array_append_new(failed,
			                      json_pack("{s:o, s:o}", "name",
			                                wse_api_text(wse_source_name(source)),
			                                "cause", wse_api_text(err.text)));
	}
	return failed;
}

/* A failed source leaves the status alone: the others go on, and a restart would not mend it. */
void wse_api_health(wse_request *request, void *context)
{
	const wse_service *service = context;
	json_t *parts = json_array();
	wse_error err;
	bool is_ok = add_part(parts, "pool", wse_pool_check_health(service->pool, &err), &err);
	is_ok &= add_part(parts, "repository",
	                  wse_repository_check_health(service->repository, &err), &err);
	is_ok &= add_part(parts, "connections", wse_http_check_health(service->http, &err), &err);
	if (service->mediator)
		is_ok &= add_part(parts, "mediator",
		                  wse_mediator_check_health(service->mediator, &err), &err);

	json_t *health = json_pack("{s:s, s:o, s:o}", "status", is_ok ? "ok" : "failing", "parts",
	                           parts, "failedSources", failed_sources(service));
	wse_reply_json(request, is_ok ? 200 : 503, &health);
}
