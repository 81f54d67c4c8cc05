/* How a feed is doing, for people. */
#include "base/clock.h"
#include "delivery/engine.h"

/* Microseconds to spend on counting; what is left then shows as `more_waiting`. */
#define COUNT_TIME 2000000

/* Spans of the pool whose waiting events the notifier has not counted. */
struct uncounted {
	wse_position from[2], to[2];
};

static void describe(const wse_feed *feed, wse_feed_report *report, struct uncounted *uncounted)
{
	const wse_interest *interest = feed->interest;
	const char *filter_error = wse_feed_trouble(feed)->filter_error
	                                   ? wse_feed_trouble(feed)->filter_error
	                                   : interest->filter_error;
	report->filtered_out = interest->tally.filtered_out - feed->filtered_base;
	report->filter_failures = interest->tally.failures - feed->failures_base;
	if (filter_error && report->filter_failures)
		wse_copy_cut(report->last_filter_error, sizeof(report->last_filter_error),
		             filter_error);
	if (feed->caught_up)
		return;

	wse_position cursor = feed->progress.position;
	report->waiting = wse_feed_waiting(feed) + wse_feed_trouble(feed)->spared;
	*uncounted = (struct uncounted){
		.from = { WSE_MAX(cursor, wse_feed_trouble(feed)->backlog_counted_to),
		          WSE_MAX(WSE_MAX(cursor, feed->joined_at), interest->costly_from) },
		.to = { feed->joined_at, feed->notifier->scanned },
	};
}

static void count_rest(wse_feed *feed, bool count_all, const struct uncounted *uncounted,
                       wse_feed_report *report)
{
	for (size_t i = 0; i < WSE_COUNT(uncounted->from); i++) {
		if (uncounted->from[i] >= uncounted->to[i])
			continue;
		wse_reader reader = wse_feed_reader(feed, uncounted->from[i], uncounted->to[i]);
		uint64_t count = 0;
		wse_error err;
		if (!count_all || wse_reader_count(&reader, COUNT_TIME, &count, &err) != WSE_OK)
			report->more_waiting = true;
		report->waiting += count;
		wse_reader_close(&reader);
	}
}

void wse_feed_describe(wse_feed *feed, bool count_all, wse_feed_report *report_r)
{
	struct uncounted uncounted = { 0 };
	wse_engine_lock(feed->notifier);
	/* What the caller has just published or pulled is to show. */
	if (count_all) {
		wse_notifier_await_scan(feed->notifier);
		wse_feed_await_turn(feed);
	}
	*report_r = (wse_feed_report){
		.sent = feed->sent,
		.dropped = feed->progress.dropped - wse_feed_trouble(feed)->spared,
		.paused = feed->paused,
		.failing = wse_feed_trouble(feed)->next_attempt != 0,
		.next_attempt =
			wse_feed_trouble(feed)->next_attempt
				? wse_feed_trouble(feed)->next_attempt - wse_now() + wse_wall()
				: 0,
	};
	if (wse_feed_trouble(feed)->last_error)
		wse_copy_cut(report_r->last_error, sizeof(report_r->last_error),
		             wse_feed_trouble(feed)->last_error);
	if (feed->interest)
		describe(feed, report_r, &uncounted);
	wse_engine_unlock(feed->notifier);

	count_rest(feed, count_all, &uncounted, report_r);
	/* They go when it is next read, but are as good as gone. */
	uint64_t capacity = wse_feed_terms(feed)->capacity;
	if (capacity && report_r->waiting > capacity) {
		report_r->dropped += report_r->waiting - capacity;
		report_r->waiting = capacity;
	}
	report_r->matched =
		report_r->sent + report_r->waiting + report_r->dropped - feed->dropped_before_start;
}
