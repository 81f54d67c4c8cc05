#include "delivery/sender.h"

#include <sched.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"

#define MOST_SENDERS 8
#define SPAWN_RETRY WSE_SECONDS(1)
#define IDLE_LIFE WSE_SECONDS(5)
/* How long a stop waits for sinks to answer. */
#define DRAIN_TIME WSE_SECONDS(3)

struct wse_sender {
	wse_notifier *notifier;
	wse_loop *loop;
	size_t tasks;      /* lock: handed over, and not yet done */
	bool running;      /* lock */
	bool lacks_thread; /* lock: it has tasks, but the system would not start it */

	/* On the notifier's loop. */
	wse_task respawn_task;
	wse_timer respawn_timer;

	/* For its own thread. */
	wse_transport *transport;
	wse_errand *errands;
	wse_timer idle_timer;
};

struct wse_senders {
	wse_notifier *notifier;
	size_t turn; /* lock */
	size_t count;
	wse_sender all[]; /* the last is for costly filters */
};

static void quit_if_idle(void *arg)
{
	wse_sender *sender = arg;
	if (sender->errands)
		return;
	wse_transport_free(&sender->transport);
	wse_memory_give_back();
	wse_engine_lock(sender->notifier);
	if (!sender->tasks && !sender->notifier->stopping) {
		sender->running = false;
		wse_loop_quit(sender->loop);
	}
	wse_engine_unlock(sender->notifier);
}

/* The lock is held. */
static void spawn(wse_sender *sender)
{
	wse_notifier *notifier = sender->notifier;
	wse_error err;
	sender->running = wse_loop_start(sender->loop, &err) == WSE_OK;
	if (!sender->running && !sender->lacks_thread)
		wse_engine_log(notifier, WSE_ERROR, "deliveries wait: %s", err.text);
	sender->lacks_thread = !sender->running;
	if (sender->lacks_thread)
		wse_loop_post(notifier->loop, &sender->respawn_task);
}

static void respawn_soon(void *arg)
{
	wse_sender *sender = arg;
	if (!wse_timer_is_set(&sender->respawn_timer))
		wse_timer_set(sender->notifier->loop, &sender->respawn_timer,
		              wse_now() + SPAWN_RETRY);
}

static void respawn(void *arg)
{
	wse_sender *sender = arg;
	wse_engine_lock(sender->notifier);
	if (sender->lacks_thread && !sender->notifier->stopping)
		spawn(sender);
	wse_engine_unlock(sender->notifier);
}

static size_t core_count(void)
{
	cpu_set_t cores;
	return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

wse_status wse_senders_new(wse_notifier *notifier, wse_senders **senders_r, wse_error *err)
{
	size_t count = WSE_MIN(core_count(), MOST_SENDERS) + 1;
	wse_senders *senders = wse_alloc(sizeof(*senders) + count * sizeof(wse_sender));
	senders->notifier = notifier;
	*senders_r = senders;
	/* The loops are made now, so that sending does not depend on descriptors to spare. */
	for (; senders->count < count; senders->count++) {
		wse_sender *sender = &senders->all[senders->count];
		sender->notifier = notifier;
		sender->idle_timer = (wse_timer){ .run = quit_if_idle, .arg = sender };
		sender->respawn_task = (wse_task){ .run = respawn_soon, .arg = sender };
		sender->respawn_timer = (wse_timer){ .run = respawn, .arg = sender };
		WSE_TRY(wse_loop_new("sender", &sender->loop, err));
	}
	return WSE_OK;
}

static void abandon_errands(void *arg)
{
	wse_sender *sender = arg;
	while (sender->errands)
		sender->errands->abandon(sender->errands);
	wse_transport_free(&sender->transport);
}

void wse_senders_drain(wse_senders *senders)
{
	if (!senders)
		return;
	wse_notifier *notifier = senders->notifier;
	int64_t began = wse_stopwatch();
	wse_engine_lock(notifier);
	notifier->stopping = true;
	while (notifier->working && wse_engine_wait(notifier, began, DRAIN_TIME))
		continue;
	wse_engine_unlock(notifier);

	/* Nothing starts or quits a sender once `stopping` is set. */
	for (size_t i = 0; i < senders->count; i++) {
		wse_sender *sender = &senders->all[i];
		if (sender->running)
			wse_loop_call(sender->loop, abandon_errands, sender);
		wse_loop_stop(sender->loop);
	}
}

void wse_senders_free(wse_senders **senders_p)
{
	wse_senders *senders = *senders_p;
	for (size_t i = 0; senders && i < senders->count; i++)
		wse_loop_free(&senders->all[i].loop);
	free(senders);
	*senders_p = NULL;
}

wse_sender *wse_senders_choose(wse_senders *senders, bool costly)
{
	size_t ordinary = senders->count - 1;
	WSE_ASSERT(ordinary);
	if (costly)
		return &senders->all[ordinary];
	/* An idle sender's connections are warm, so light work stays with the first. */
	for (size_t i = 0; i < ordinary; i++) {
		if (!senders->all[i].tasks)
			return &senders->all[i];
	}
	return &senders->all[senders->turn++ % ordinary];
}

bool wse_senders_lack_thread(const wse_senders *senders)
{
	for (size_t i = 0; i < senders->count; i++) {
		if (senders->all[i].lacks_thread)
			return true;
	}
	return false;
}

void wse_sender_hand(wse_sender *sender, wse_task *task)
{
	sender->tasks++;
	sender->notifier->working++;
	wse_loop_post(sender->loop, task);
	if (!sender->running)
		spawn(sender);
}

static void finish_work(wse_notifier *notifier)
{
	if (!--notifier->working && notifier->stopping)
		pthread_cond_broadcast(&notifier->changed);
}

void wse_sender_task_done(wse_sender *sender)
{
	sender->tasks--;
	finish_work(sender->notifier);
	if (!sender->errands)
		wse_timer_set(sender->loop, &sender->idle_timer, wse_now() + IDLE_LIFE);
}

static void set_working(wse_errand *errand, bool working)
{
	wse_notifier *notifier = errand->sender->notifier;
	if (errand->working == working)
		return;
	errand->working = working;
	wse_engine_lock(notifier);
	if (working)
		notifier->working++;
	else
		finish_work(notifier);
	wse_engine_unlock(notifier);
}

void wse_errand_open(wse_errand *errand)
{
	DL_APPEND(errand->sender->errands, errand);
}

void wse_errand_close(wse_errand *errand)
{
	wse_sender *sender = errand->sender;
	wse_post_cancel(&errand->post);
	wse_timer_cancel(sender->loop, &errand->timer);
	set_working(errand, false);
	DL_DELETE(sender->errands, errand);
	if (!sender->errands)
		wse_timer_set(sender->loop, &sender->idle_timer, wse_now() + IDLE_LIFE);
}

void wse_errand_post(wse_errand *errand, const wse_post_request *request)
{
	wse_sender *sender = errand->sender;
	if (!sender->transport)
		sender->transport =
			wse_transport_new(sender->loop, sender->notifier->parts.sink_policy);
	wse_timer_cancel(sender->loop, &errand->timer);
	set_working(errand, true);
	errand->post = wse_transport_post(sender->transport, request);
}

void wse_errand_wait(wse_errand *errand, int64_t deadline)
{
	wse_timer_set(errand->sender->loop, &errand->timer, deadline);
	set_working(errand, deadline <= wse_now());
}
