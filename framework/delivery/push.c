/* Pushing one feed: a message at a time, on one sender, until the feed has caught up. */
#include "delivery/push.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "delivery/linger.h"
#include "delivery/retry.h"
#include "delivery/sender.h"

#define HTTP_GONE 410
/* A lease that seems over may come back, by a renewal under way or a clock that is put right. */
#define LEASE_CHECK WSE_SECONDS(1)

struct wse_push {
	wse_errand errand; /* first, for `abandon` */
	wse_feed *feed;
	wse_task nudge;
	bool nudged; /* guarded by the notifier's lock: the task waits, so the push must stay */
	bool opened;
	wse_feed_batch batch; /* the last one sent, which after a failure is the one to repeat */
	wse_linger linger;
	wse_failures failures;
	bool backing_off;
	bool slow;
};

static void step(struct wse_push *push);

/* The lock is held. */
static void detach(wse_feed *feed)
{
	wse_feed_release(feed);
	feed->push = NULL;
	if (feed->trouble)
		feed->trouble->next_attempt = 0;
}

static void discard(struct wse_push *push)
{
	wse_errand_close(&push->errand);
	wse_feed_unref(&push->feed);
	free(push);
}

static void abandon(wse_errand *errand)
{
	struct wse_push *push = (struct wse_push *)errand;
	wse_engine_lock(push->feed->notifier);
	detach(push->feed);
	wse_engine_unlock(push->feed->notifier);
	discard(push);
}

static void wait_until(struct wse_push *push, int64_t deadline)
{
	push->errand.post = NULL;
	wse_errand_wait(&push->errand, deadline);
}

static void give_up(struct wse_push *push, wse_end_cause cause, const char *reason)
{
	wse_notifier *notifier = push->feed->notifier;
	wse_engine_lock(notifier);
	push->feed->given_up = true;
	wse_engine_unlock(notifier);
	notifier->parts.gave_up(push->feed, cause, reason, notifier->parts.arg);
	wait_until(push, wse_now());
}

/* The lock is held. */
static bool has_work(const wse_feed *feed)
{
	return (!feed->caught_up || feed->heartbeat_due) && !feed->ended &&
	       !wse_feed_is_held_back(feed) && !feed->given_up && !feed->notifier->stopping;
}

/* False if there is nothing to do. */
static bool make_plan(struct wse_push *push, wse_plan *plan_r)
{
	wse_feed *feed = push->feed;
	wse_engine_lock(feed->notifier);
	bool wanted = has_work(feed) && wse_subscription_time_left(feed->subscription);
	if (wanted) {
		*plan_r = wse_feed_plan(feed);
		plan_r->even_empty = feed->heartbeat_due;
	}
	wse_engine_unlock(feed->notifier);

	plan_r->format = &wse_feed_terms(feed)->dialect->push;
	plan_r->batching = wse_feed_terms(feed)->batching;
	plan_r->slice = WSE_SHARED_SLICE;
	return wanted;
}

/* A retry is the same message, unless retention has taken some of it meanwhile. */
static void plan_repeat(const wse_feed_batch *failed, wse_plan *plan)
{
	if (!failed->count || !wse_progress_equals(&failed->from, &plan->from))
		return;
	plan->repeats = failed;
	plan->end = failed->to.position;
	plan->slice = 0;
}

/* True if the batch is to be sent. One that holds nothing only moves the cursor. */
static bool claim(struct wse_push *push, const wse_feed_batch *batch, bool even_empty)
{
	wse_feed *feed = push->feed;
	wse_engine_lock(feed->notifier);
	bool claimed = !wse_feed_is_held_back(feed) && wse_feed_claim(feed, batch);
	bool sending = claimed && (batch->count || even_empty);
	if (sending) {
		push->batch = *batch;
		feed->claim = &push->batch;
		feed->last_contact = wse_now();
	} else if (claimed) {
		wse_feed_advance(feed);
	}
	wse_engine_unlock(feed->notifier);
	return sending;
}

static void back_off(struct wse_push *push, int64_t pause, const char *why)
{
	wse_feed *feed = push->feed;
	wse_engine_lock(feed->notifier);
	wse_replace(&wse_feed_troubled(feed)->last_error, why);
	wse_feed_troubled(feed)->next_attempt = wse_now() + pause;
	wse_engine_unlock(feed->notifier);
	push->backing_off = true;
	wait_until(push, wse_now() + pause);
}

/* Sets `sending_r` if there is a message, whose batch is then claimed. */
static wse_status write_next(struct wse_push *push, wse_text *headers, wse_text *body,
                             bool *sending_r, wse_error *err)
{
	wse_plan plan = { 0 };
	if (!wse_feed_shed(push->feed) || !make_plan(push, &plan))
		return WSE_OK;
	if (push->failures.count)
		plan_repeat(&push->batch, &plan);
	wse_feed_batch batch;
	WSE_TRY(wse_feed_gather(push->feed, &plan, &batch, body, headers, err));
	if (plan.repeats || !wse_linger_begin(&push->linger, &plan, &batch))
		*sending_r = claim(push, &batch, plan.even_empty);
	return WSE_OK;
}

static bool compose(void *arg, wse_text *headers, wse_text *body)
{
	struct wse_push *push = arg;
	bool sending = false;
	wse_error err;
	wse_status status = write_next(push, headers, body, &sending, &err);
	if (status == WSE_TOO_LARGE)
		give_up(push, WSE_END_OVERSIZE, err.text);
	else if (status != WSE_OK)
		back_off(push, WSE_SECONDS(1), err.text);
	else if (!sending)
		wait_until(push, wse_now());
	return sending;
}

static void on_delivered(struct wse_push *push)
{
	wse_feed *feed = push->feed;
	wse_engine_lock(feed->notifier);
	wse_feed_advance(feed);
	feed->heartbeat_due = false;
	if (feed->trouble)
		feed->trouble->next_attempt = 0;
	wse_engine_unlock(feed->notifier);

	if (push->failures.count)
		wse_log_line(WSE_INFO,
		             "subscription %s: sink is back after %" PRId64 "s and %" PRId64
		             " failed attempts",
		             wse_feed_id(feed), (wse_now() - push->failures.since) / 1000,
		             push->failures.count);
	push->failures = (wse_failures){ 0 };
	step(push);
}

static void log_outage(const wse_feed *feed, const char *why)
{
	char *sink = wse_sink_label(wse_feed_terms(feed)->notify_to);
	wse_log_line(WSE_WARNING, "subscription %s: sink is down: %s: %s", wse_feed_id(feed), sink,
	             why);
	free(sink);
}

/* Counts the failure, and returns the pause before the next attempt; or -1, with `why` amended. */
static int64_t pause_after(struct wse_push *push, const wse_response *response, wse_error *why)
{
	const wse_notifier *notifier = push->feed->notifier;
	int64_t pause = wse_retry_pause(&push->failures, &wse_feed_terms(push->feed)->retry,
	                                notifier->give_up, response->retry_after);
	if (pause < 0) {
		wse_fail(why, WSE_FAILED, "gave up after %" PRId64 " attempts in %" PRId64 "s: %s",
		         push->failures.count, (wse_now() - push->failures.since) / 1000,
		         why->text);
	} else if (response->sent && !notifier->redeliver) {
		wse_fail(why, WSE_FAILED, "%s; delivery.redeliver forbids sending it again",
		         why->text);
		return -1;
	}
	return pause;
}

static void on_failed(struct wse_push *push, const wse_response *response, bool refused,
                      wse_error *why)
{
	wse_feed *feed = push->feed;
	wse_engine_lock(feed->notifier);
	wse_feed_release(feed);
	feed->notifier->totals.failed_attempts++;
	wse_engine_unlock(feed->notifier);

	int64_t pause = refused ? -1 : pause_after(push, response, why);
	if (pause < 0) {
		give_up(push, refused ? WSE_END_REFUSED : WSE_END_DELIVERY_FAILED, why->text);
		return;
	}
	if (push->failures.count == 1)
		log_outage(feed, why->text);
	back_off(push, pause, why->text);
}

static wse_outcome judge(const struct wse_push *push, const wse_response *response, wse_error *why)
{
	if (!response->status) {
		wse_fail(why, WSE_UNAVAILABLE, "%s", response->failure);
		return WSE_NOT_DELIVERED;
	}
	if (response->status == HTTP_GONE) {
		wse_fail(why, WSE_DENIED, "the sink answered HTTP 410: it is gone");
		return WSE_SINK_REFUSES;
	}
	return wse_feed_terms(push->feed)
	        ->dialect->judge(push->feed->subscription, push->batch.id.text, response->status,
	                         response->body, why);
}

static void on_response(void *arg, const wse_response *response)
{
	struct wse_push *push = arg;
	push->errand.post = NULL;
	push->slow = response->slow;
	wse_error why;
	wse_outcome outcome = judge(push, response, &why);
	if (outcome == WSE_DELIVERED)
		on_delivered(push);
	else
		on_failed(push, response, outcome == WSE_SINK_REFUSES, &why);
}

static bool is_costly(const wse_feed *feed)
{
	return feed->interest->costly_from != UINT64_MAX;
}

static wse_sender *sender_for(const wse_feed *feed)
{
	return wse_senders_choose(feed->notifier->senders, is_costly(feed));
}

enum course {
	SEND,
	WAIT, /* for an answer, the end of a pause, or a nudge that is on its way */
	AWAIT_LEASE,
	LEAVE,
	MOVE, /* to the sender for costly filters */
};

/* The lock is held. */
static enum course choose_course(const struct wse_push *push)
{
	const wse_feed *feed = push->feed;
	if (push->nudged || (!feed->ended && (push->errand.post || push->backing_off)))
		return WAIT;
	if (!has_work(feed))
		return LEAVE;
	if (!wse_subscription_time_left(feed->subscription))
		return AWAIT_LEASE;
	bool is_misplaced = is_costly(feed) && push->errand.sender != sender_for(feed);
	return is_misplaced && !push->failures.count ? MOVE : SEND;
}

static void post_unless_filling(struct wse_push *push)
{
	wse_plan plan = { 0 };
	int64_t until = 0;
	if (wse_linger_is_on(&push->linger) && make_plan(push, &plan) &&
	    wse_linger_continue(&push->linger, push->feed, &plan, &until)) {
		wait_until(push, until);
		return;
	}
	wse_post_request request = {
		.sink = wse_feed_terms(push->feed)->notify_to,
		.subscription = push->feed->subscription,
		.local = wse_subscription_origin(push->feed->subscription)->local,
		.slow = push->slow,
		.compose = compose,
		.done = on_response,
		.arg = push,
	};
	wse_errand_post(&push->errand, &request);
}

static void step(struct wse_push *push)
{
	wse_feed *feed = push->feed;
	wse_engine_lock(feed->notifier);
	enum course course = choose_course(push);
	bool leaves = course == LEAVE || course == MOVE;
	if (leaves)
		detach(feed);
	if (course == MOVE)
		wse_push_nudge(feed);
	wse_engine_unlock(feed->notifier);

	if (leaves)
		discard(push);
	else if (course == SEND)
		post_unless_filling(push);
	else if (course == AWAIT_LEASE)
		wait_until(push, wse_now() + LEASE_CHECK);
}

static void on_timer(void *arg)
{
	struct wse_push *push = arg;
	push->backing_off = false;
	step(push);
}

static void on_nudge(void *arg)
{
	struct wse_push *push = arg;
	wse_notifier *notifier = push->feed->notifier;
	wse_sender *sender = push->errand.sender;
	if (!push->opened)
		wse_errand_open(&push->errand);
	push->opened = true;
	wse_engine_lock(notifier);
	push->nudged = false;
	wse_engine_unlock(notifier);

	step(push);

	wse_engine_lock(notifier);
	wse_sender_task_done(sender);
	wse_engine_unlock(notifier);
}

static struct wse_push *push_new(wse_feed *feed)
{
	struct wse_push *push = WSE_NEW(struct wse_push);
	push->feed = wse_feed_ref(feed);
	push->nudge = (wse_task){ .run = on_nudge, .arg = push };
	push->errand = (wse_errand){
		.sender = sender_for(feed),
		.timer = { .run = on_timer, .arg = push },
		.abandon = abandon,
	};
	return push;
}

void wse_push_nudge(wse_feed *feed)
{
	if (feed->notifier->stopping || (feed->push ? feed->push->nudged : feed->ended))
		return;
	if (!feed->push)
		feed->push = push_new(feed);
	feed->push->nudged = true;
	wse_sender_hand(feed->push->errand.sender, &feed->push->nudge);
}
