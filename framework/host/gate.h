/* The gate holds plugins back while the pool has no room, so that what waits for it is bounded. */
#ifndef WSE_HOST_GATE_H
#define WSE_HOST_GATE_H

#include "core/pool/pool.h"

typedef struct wse_gate wse_gate;

/* `reopened` runs on the loop when there may be room again after wse_gate_is_open said no. */
wse_gate *wse_gate_new(wse_pool *pool, wse_loop *loop, wse_callback *reopened, void *arg);
/* Once the loop has stopped. */
void wse_gate_free(wse_gate **gate);

bool wse_gate_is_open(wse_gate *gate);
/* Takes the draft. Any thread but the loop's first waits for room. */
void wse_gate_submit(wse_gate *gate, wse_draft **draft);
/* From now on nobody waits, and nothing is posted to the loop. Plugins can then join threads. */
void wse_gate_release(wse_gate *gate);

#endif
