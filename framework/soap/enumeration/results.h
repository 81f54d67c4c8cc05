/* What an enumeration goes through: a source's history or its state, with a cursor in it. */
#ifndef WSE_SOAP_ENUMERATION_RESULTS_H
#define WSE_SOAP_ENUMERATION_RESULTS_H

#include "manager/service.h"

/*
 * Shown each event in turn, or NULL where retention has taken some. With false the walk stops, and
 * the next one begins at the same place.
 */
typedef bool wse_results_visitor(const wse_event *event, void *arg);

/* Each kind begins with this. For one thread at a time. */
typedef struct wse_results {
	wse_status (*walk)(struct wse_results *self, wse_results_visitor *visit, void *arg,
	                   wse_error *err);
	void (*free)(struct wse_results *self);
	size_t size; /* bytes of events that it holds */
} wse_results;

/* Both ends are included, and are by wse_wall(). */
typedef struct {
	int64_t since;
	int64_t until;
} wse_period;

#define WSE_ALL_TIME ((wse_period){ INT64_MIN, INT64_MAX })

/* These borrow the selection or the name. They may show more than was asked for. */

/* The events that the pool has now, oldest first. */
wse_status wse_history_open(wse_pool *pool, const wse_selection *selection, int64_t since,
                            wse_results **results_r, wse_error *err);
/* The last events of a source that retains them, by subject. */
wse_results *wse_retained_open(wse_pool *pool, const char *source);

#endif
