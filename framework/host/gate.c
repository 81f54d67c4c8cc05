#include "host/gate.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/memory.h"

struct wse_gate {
	wse_pool *pool;
	wse_loop *loop;
	wse_task reopen;
	atomic_bool loop_waits;

	pthread_mutex_t lock; /* never held while calling the pool, which calls us */
	pthread_cond_t changed;
	atomic_ulong changes; /* raised under .lock */
	atomic_bool released;
};

static void wake_threads(wse_gate *gate)
{
	pthread_mutex_lock(&gate->lock);
	gate->changes++;
	pthread_cond_broadcast(&gate->changed);
	pthread_mutex_unlock(&gate->lock);
}

static void on_pool_change(void *arg)
{
	wse_gate *gate = arg;
	wake_threads(gate);
	if (atomic_exchange(&gate->loop_waits, false))
		wse_loop_post(gate->loop, &gate->reopen);
}

wse_gate *wse_gate_new(wse_pool *pool, wse_loop *loop, wse_callback *reopened, void *arg)
{
	wse_gate *gate = WSE_NEW(wse_gate);
	gate->pool = pool;
	gate->loop = loop;
	gate->reopen = (wse_task){ .run = reopened, .arg = arg };
	pthread_mutex_init(&gate->lock, NULL);
	pthread_cond_init(&gate->changed, NULL);
	wse_pool_observe(pool, on_pool_change, gate);
	return gate;
}

void wse_gate_release(wse_gate *gate)
{
	if (atomic_exchange(&gate->released, true))
		return;
	wse_pool_unobserve(gate->pool, on_pool_change, gate);
	wake_threads(gate);
}

void wse_gate_free(wse_gate **gate)
{
	if (!*gate)
		return;
	wse_gate_release(*gate);
	pthread_cond_destroy(&(*gate)->changed);
	pthread_mutex_destroy(&(*gate)->lock);
	free(*gate);
	*gate = NULL;
}

bool wse_gate_is_open(wse_gate *gate)
{
	if (wse_pool_has_room(gate->pool))
		return true;
	gate->loop_waits = true;
	/* Room may have come before the flag was up. */
	return wse_pool_has_room(gate->pool);
}

static void wait_for_room(wse_gate *gate)
{
	for (unsigned long seen = gate->changes; !gate->released && !wse_pool_has_room(gate->pool);
	     seen = gate->changes) {
		pthread_mutex_lock(&gate->lock);
		while (gate->changes == seen)
			pthread_cond_wait(&gate->changed, &gate->lock);
		pthread_mutex_unlock(&gate->lock);
	}
}

void wse_gate_submit(wse_gate *gate, wse_draft **draft)
{
	if (!wse_loop_is_current(gate->loop))
		wait_for_room(gate);
	wse_pool_submit(gate->pool, draft);
}
