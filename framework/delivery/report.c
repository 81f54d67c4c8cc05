/* How a feed is doing, for people. */
#include "base/clock.h"
#include "delivery/engine.h"

/* Microseconds to spend on counting; what is left then shows as `more_waiting`. */
#define COUNT_TIME 2000000

/* Spans of the pool whose waiting events the notifier has not counted. */
struct uncounted {
	wse_position from[2], to[2];
};

static void describe_deliveries(const wse_feed *feed, wse_feed_report *report_r)
{
	const wse_trouble *trouble = wse_feed_trouble(feed);
	*report_r = (wse_feed_report){
		.sent = feed->sent,
		.dropped = feed->progress.dropped - trouble->spared,
		.paused = feed->paused,
		.failing = trouble->next_attempt != 0,
	};
	if (report_r->failing)
		report_r->next_attempt = trouble->next_attempt - wse_now() + wse_wall();
	if (trouble->last_error)
		wse_copy_cut(report_r->last_error, sizeof(report_r->last_error),
		             trouble->last_error);
}

static void describe_filter(const wse_feed *feed, wse_feed_report *report)
{
	const wse_interest *interest = feed->interest;
	const char *own_error = wse_feed_trouble(feed)->filter_error;
	const char *error = own_error ? own_error : interest->filter_error;
	report->filtered_out = interest->tally.filtered_out - feed->filtered_base;
	report->filter_failures = interest->tally.failures - feed->failures_base;
	if (error && report->filter_failures)
		wse_copy_cut(report->last_filter_error, sizeof(report->last_filter_error), error);
}

static void describe_waiting(const wse_feed *feed, wse_feed_report *report,
                             struct uncounted *uncounted_r)
{
	const wse_trouble *trouble = wse_feed_trouble(feed);
	wse_position cursor = feed->progress.position;
	report->waiting = wse_feed_waiting(feed) + trouble->spared;
	*uncounted_r = (struct uncounted){
		.from = { WSE_MAX(cursor, trouble->backlog_counted_to),
		          WSE_MAX(WSE_MAX(cursor, feed->joined_at), feed->interest->costly_from) },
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

/* They go when it is next read, but are as good as gone. */
static void count_past_capacity(const wse_feed *feed, wse_feed_report *report)
{
	uint64_t capacity = wse_feed_terms(feed)->capacity;
	if (!capacity || report->waiting <= capacity)
		return;
	report->dropped += report->waiting - capacity;
	report->waiting = capacity;
}

/* What the caller has just published or pulled is to show. The lock is held. */
static void await_latest(wse_feed *feed)
{
	wse_notifier_await_scan(feed->notifier);
	/* A puller in this process may keep its turn for as long as a sink takes. */
	if (!wse_feed_terms(feed)->in_process)
		wse_feed_await_turn(feed);
}

void wse_feed_describe(wse_feed *feed, bool count_all, wse_feed_report *report_r)
{
	struct uncounted uncounted = { 0 };
	wse_engine_lock(feed->notifier);
	if (count_all)
		await_latest(feed);
	describe_deliveries(feed, report_r);
	if (feed->interest)
		describe_filter(feed, report_r);
	if (feed->interest && !feed->caught_up)
		describe_waiting(feed, report_r, &uncounted);
	uint64_t dropped_before = wse_feed_trouble(feed)->dropped_before_start;
	wse_engine_unlock(feed->notifier);

	count_rest(feed, count_all, &uncounted, report_r);
	count_past_capacity(feed, report_r);
	report_r->matched = report_r->sent + report_r->waiting + report_r->dropped - dropped_before;
}
