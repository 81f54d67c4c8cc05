/* What all instances share while they run. */
#ifndef WSE_HOST_STAGE_H
#define WSE_HOST_STAGE_H

#include "cluster/cluster.h"
#include "core/source.h"
#include "host/announcer.h"
#include "host/gate.h"
#include "manager/manager.h"

typedef struct {
	const wse_settings *settings;
	wse_limits limits;
	const wse_catalog *catalog;
	wse_pool *pool;
	wse_cluster *cluster; /* NULL on a single machine */
	wse_manager *manager;
	wse_loop *loop;
	wse_gate *gate;
	wse_announcer *announcer;
	wse_task *review;              /* in a cluster: for when a source's state has changed */
	struct wse_far_taps *far_taps; /* in a cluster */
} wse_stage;

/* Has the node with that id joined the cluster, and neither left nor fallen silent? */
bool wse_stage_has_node(const wse_stage *stage, const char *id);

#endif
