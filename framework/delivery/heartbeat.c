/* The heartbeat thread: hands a feed to its sender when it has been silent for its interval. */
#include "base/clock.h"
#include "delivery/engine.h"

/* A heartbeat is due within the interval, so it leaves a little before the end. */
#define LEAD(interval) WSE_MIN((interval) / 50, 50)

struct wse_pulse {
	wse_feed *feed;
	wse_task start, stop;
	wse_timer timer;
};

int64_t wse_feed_heartbeat_time(const wse_feed *feed)
{
	int64_t interval = wse_feed_terms(feed)->heartbeat;
	return interval ? feed->last_contact + interval - LEAD(interval) : INT64_MAX;
}

static void beat(void *arg)
{
	struct wse_pulse *pulse = arg;
	wse_feed *feed = pulse->feed;
	int64_t now = wse_now();

	/* Deliveries do not move the timer; it finds out here that it came early. */
	wse_engine_lock(feed->notifier);
	if (wse_feed_heartbeat_time(feed) <= now) {
		feed->last_contact = now;
		feed->heartbeat_due = true;
		wse_feed_rouse(feed);
	}
	int64_t next = wse_feed_heartbeat_time(feed);
	wse_engine_unlock(feed->notifier);
	wse_timer_set(feed->notifier->heartbeats, &pulse->timer, next);
}

static void stop(void *arg)
{
	struct wse_pulse *pulse = arg;
	wse_timer_cancel(pulse->feed->notifier->heartbeats, &pulse->timer);
	wse_feed_unref(&pulse->feed);
	free(pulse);
}

void wse_pulse_start(wse_feed *feed)
{
	if (!wse_feed_is_pushed(feed) || !wse_feed_terms(feed)->heartbeat)
		return;
	struct wse_pulse *pulse = WSE_NEW(struct wse_pulse);
	*pulse = (struct wse_pulse){
		.feed = wse_feed_ref(feed),
		.start = { .run = beat, .arg = pulse },
		.stop = { .run = stop, .arg = pulse },
		.timer = { .run = beat, .arg = pulse },
	};
	feed->pulse = pulse;
	wse_loop_post(feed->notifier->heartbeats, &pulse->start);
}

void wse_pulse_stop(wse_feed *feed)
{
	if (!wse_feed_is_pushed(feed) || !feed->pulse)
		return;
	wse_loop_post(feed->notifier->heartbeats, &feed->pulse->stop);
	feed->pulse = NULL;
}
