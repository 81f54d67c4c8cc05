/* A route: one host and port, reached with one access, and the lines to it that are idle. */
#ifndef WSE_DELIVERY_ROUTE_H
#define WSE_DELIVERY_ROUTE_H

#include "delivery/transport/line.h"

typedef struct wse_routes wse_routes;
typedef struct wse_route wse_route;

/* Whose turn it is on a route. It starts zeroed, and is the transport's to use. */
typedef struct wse_window {
	wse_post *waiting;
	unsigned taken;
	struct wse_window *prev, *next;
} wse_window;

wse_routes *wse_routes_new(wse_driver *driver, const wse_sink_policy *policy);
/* Every route must have been released. */
void wse_routes_free(wse_routes **routes);
/* Closes lines that were idle for long, and the oldest past `keep`. Returns when to call again. */
int64_t wse_routes_trim(wse_routes *routes, int64_t now, size_t keep);

/* A new reference to the sink's route. */
wse_route *wse_routes_get(wse_routes *routes, const wse_sink *sink, bool local);
void wse_route_unref(wse_route **route);

wse_window *wse_route_window(wse_route *route);
/* Why the policy forbids the route, or NULL. */
const char *wse_route_refusal(const wse_route *route);
/* The line used last, or a new one. Give it back or free it before releasing the route. */
wse_line *wse_route_take_line(wse_route *route);
void wse_route_give_line(wse_route *route, wse_line **line, int64_t now);

#endif
