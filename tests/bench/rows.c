/* To add a row, name a workload and a figure. For a new kind of work, write a trial first. */
#include "tests/bench/rows.h"

#include "tests/bench/stage.h"

#define WORKLOAD(name, what, function, parameter, times)                            \
	static workload name = {                                                    \
		.label = what, .run = function, .count = parameter, .rounds = times \
	}

WORKLOAD(bare_one, "bare POSTs, 1 connection", bare_posts, 1, 3);
WORKLOAD(bare_hundred, "bare POSTs, 100 connections", bare_posts, 100, 3);
WORKLOAD(bare_files, "bare synced file writes", bare_synced_files, 0, 3);
WORKLOAD(broker, "JetStream, 256 in flight", jetstream_rate, BATCH_EVENTS, 3);
WORKLOAD(paced_broker, "JetStream at 200/s", jetstream_delay, 500, 3);

WORKLOAD(events, "Events mode, 1 subscription", events_rate, 1, 3);
WORKLOAD(pull, "Pull, 1 subscription", pull_rate, 0, 3);
WORKLOAD(push, "Push, 1 subscription", push_rate, 1, 3);
WORKLOAD(tls_push, "Push over TLS, 1 subscription", tls_push_rate, 1, 3);
WORKLOAD(metered_push, "Push, CPU inside libcurl", push_inside_curl, 1, 1);
WORKLOAD(fan_out, "Push, 1,000 subscriptions", push_rate, 1000, 3);
WORKLOAD(paced_push, "publish to sink at 200/s", push_delay, 500, 3);
WORKLOAD(alone, "10 sinks alone", rate_beside_stalled, 0, 5);
WORKLOAD(beside_stalled, "10 sinks beside 1,000 stalled", rate_beside_stalled, 1000, 5);
WORKLOAD(one_filter, "ingest, 1 XPath filter", ingest_past_filters, 1, 3);
WORKLOAD(filters, "ingest, 1,000 equal filters", ingest_past_filters, 1000, 3);
WORKLOAD(one_subject, "ingest, 1 other subject", ingest_past_subjects, 1, 3);
WORKLOAD(subjects, "ingest, 10,000 other subjects", ingest_past_subjects, 10000, 3);
WORKLOAD(subscribe, "Subscribe, 8 connections", subscribe_rate, 2000, 3);
WORKLOAD(many, "10,000 subscriptions", many_subscriptions, 10000, 3);
WORKLOAD(very_many, "100,000 subscriptions", many_subscriptions, 100000, 1);
WORKLOAD(backlog, "backlog of 100,000", long_backlog, 100000, 3);
WORKLOAD(huge_backlog, "backlog of 1,000,000", long_backlog, 1000000, 1);

const row rows[] = {
	{ "events", RATE, &events, &broker, AT_LEAST, 1.5 },
	{ "pull", RATE, &pull, &broker, AT_LEAST, 1 },
	{ "push", RATE, &push, &bare_one, AT_LEAST, 0.4 },
	{ "push-tls", RATE, &tls_push, &push, REPORT_ONLY, 0 },
	{ "push-libcurl", CURL_SHARE, &metered_push, NULL, REPORT_ONLY, 0 },
	{ "fan-out", RATE, &fan_out, &bare_hundred, AT_LEAST, 0.2 },
	{ "latency-median", MEDIAN_DELAY, &paced_push, &paced_broker, AT_MOST, 2 },
	{ "latency-p99", TAIL_DELAY, &paced_push, &paced_broker, AT_MOST, 5 },
	{ "stalled", RATE, &beside_stalled, &alone, AT_LEAST, 0.7 },
	{ "ingest-filters", RATE, &filters, &one_filter, AT_LEAST, 0.8 },
	{ "ingest-subjects", RATE, &subjects, &one_subject, AT_LEAST, 0.8 },
	{ "subscribe", RATE, &subscribe, &bare_files, AT_LEAST, 1 },
	{ "memory-idle", IDLE_MEMORY, &many, NULL, AT_MOST, 18 },
	{ "memory-subscriptions", MEMORY, &many, NULL, AT_MOST, 32 },
	{ "memory-backlog", MEMORY_GROWTH, &huge_backlog, NULL, AT_MOST, 16 },
	{ "idle-cpu", IDLE_CPU, &many, NULL, AT_MOST, 0.1 },
	{ "restart", RESTART_TIME, &many, NULL, AT_MOST, 1 },
	{ "tenfold-subscribe", TIME_PER_ITEM, &very_many, &many, AT_MOST, 1.5 },
	{ "tenfold-restart", RESTART_PER_ITEM, &very_many, &many, AT_MOST, 1.5 },
	{ "tenfold-memory", MEMORY_PER_ITEM, &very_many, &many, AT_MOST, 1.5 },
	{ "tenfold-backlog-time", TIME_PER_ITEM, &huge_backlog, &backlog, AT_MOST, 1.5 },
	{ "tenfold-backlog-memory", MEMORY_PER_ITEM, &huge_backlog, &backlog, AT_MOST, 1.5 },
	{ 0 },
};

const char *figure_unit(figure which)
{
	static const char *const units[FIGURE_COUNT] = {
		[RATE] = "/s",
		[CPU] = "us",
		[MEDIAN_DELAY] = "ms",
		[TAIL_DELAY] = "ms",
		[CURL_SHARE] = "%",
		[IDLE_MEMORY] = "MiB before",
		[MEMORY] = "MiB",
		[MEMORY_GROWTH] = "MiB more",
		[MEMORY_PER_ITEM] = "B each",
		[TIME_PER_ITEM] = "us each",
		[IDLE_CPU] = "% of a core",
		[RESTART_TIME] = "s",
		[RESTART_PER_ITEM] = "us each",
	};
	return units[which];
}
