/*
 * The host's jobs in a cluster. Each source's plugin is one, for the nodes that have its section.
 * Announcing the availability of them all is another, so that each change is one event.
 */
#ifndef WSE_HOST_DUTIES_H
#define WSE_HOST_DUTIES_H

#include "host/declarations.h"
#include "host/publishers.h"
#include "host/standings.h"

typedef struct wse_duties wse_duties;

/* Before the node joins, and before the loop has a thread. It completes the stage. */
wse_duties *wse_duties_new(wse_stage *stage, wse_plugin *instances, wse_declarations *declarations,
                           wse_publishers *publishers);
/* Once the loop has stopped. */
void wse_duties_free(wse_duties **duties);

wse_standings *wse_duties_standings(const wse_duties *self);
/* From any thread. False while no living node has the job of running the source's plugin. */
bool wse_duties_find_node(const wse_duties *self, const char *source, wse_node *node_r);

#endif
