/* Finds the handler for a method and a path. */
#ifndef WSE_SERVER_ROUTES_H
#define WSE_SERVER_ROUTES_H

#include "server/http.h"
#include "server/refusal.h"

typedef struct {
	const wse_route *route;
	void *context;
} wse_binding;

/* Starts as { 0 }. */
typedef struct {
	wse_binding *bindings;
	size_t count;
} wse_routes;

void wse_routes_add(wse_routes *routes, const wse_route *table, size_t count, void *context);
void wse_routes_free(wse_routes *routes);

/* Gives the request its binding and its segments, or refuses it with 404 or 405. */
bool wse_routes_find(const wse_routes *routes, wse_request *request, wse_refusal *refusal);

#endif
