/* Senders: threads that are spawned when there is something to send, and quit when idle. */
#ifndef WSE_DELIVERY_SENDER_H
#define WSE_DELIVERY_SENDER_H

#include "delivery/engine.h"
#include "delivery/transport/transport.h"

/* Something that a sender keeps at, across attempts: a feed's deliveries, or a farewell. */
typedef struct wse_errand {
	wse_sender *sender;
	wse_post *post;
	wse_timer timer;
	bool working;
	/* Frees the errand, by wse_errand_close, because the daemon stops. */
	void (*abandon)(struct wse_errand *errand);
	struct wse_errand *prev, *next;
} wse_errand;

wse_status wse_senders_new(wse_notifier *notifier, wse_senders **senders_r, wse_error *err);
/* Starts no more deliveries, waits a while for those under way, and ends the threads. */
void wse_senders_drain(wse_senders *senders);
void wse_senders_free(wse_senders **senders);

/* With the notifier's lock held. */

/* Feeds with costly filters have a sender of their own, where they delay only one another. */
wse_sender *wse_senders_choose(wse_senders *senders, bool costly);
/* Has one of them work, but no thread? */
bool wse_senders_lack_thread(const wse_senders *senders);
/* Runs the task on the sender, spawning it if need be. The task calls wse_sender_task_done. */
void wse_sender_hand(wse_sender *sender, wse_task *task);
void wse_sender_task_done(wse_sender *sender);

/* On the sender's thread, without the lock. */

void wse_errand_open(wse_errand *errand);
/* Cancels its post and its timer. */
void wse_errand_close(wse_errand *errand);
/* Posts. The errand counts as work under way from here until it waits or closes. */
void wse_errand_post(wse_errand *errand, const wse_post_request *request);
/* Runs errand->timer at `deadline`. Its post must be over, and `post` cleared. */
void wse_errand_wait(wse_errand *errand, int64_t deadline);

#endif
