/* Results that are copied into memory when the enumeration begins. */
#ifndef WSE_SOAP_ENUMERATION_SNAPSHOT_H
#define WSE_SOAP_ENUMERATION_SNAPSHOT_H

#include "soap/enumeration/results.h"

typedef struct {
	const wse_service *service;
	const wse_source *source;
	const wse_selection *selection; /* has one scope, and outlives the results */
	int64_t deadline;               /* by wse_now(); past it, WSE_TIMED_OUT */
	size_t room;                    /* bytes; past them, WSE_FULL */
} wse_snapshot_order;

/* Each subject's last event in the pool up to that time, by subject. */
wse_status wse_snapshot_history(const wse_snapshot_order *order, int64_t until,
                                wse_results **results_r, wse_error *err);
/* What the source's plugin answers, in its order. WSE_UNSUPPORTED: it takes no queries. */
wse_status wse_snapshot_plugin(const wse_snapshot_order *order, wse_results **results_r,
                               wse_error *err);

#endif
