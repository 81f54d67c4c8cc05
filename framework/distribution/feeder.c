/* Feeders: subscriptions whose NotifyTo is a write end. A cursor moves once its append commits. */
#include <utlist.h>

#include "delivery/pump.h"
#include "distribution/internal.h"

typedef struct wse_feeder {
	wse_distribution *distribution;
	wse_feed *feed;
	wse_task start;
	wse_pump *pump;
	struct wse_feeder *prev, *next;
} wse_feeder;

static const char *token_of(const wse_feeder *feeder)
{
	const wse_terms *terms = wse_subscription_terms(wse_feed_subscription(feeder->feed));
	const char *token = wse_write_end_token(terms->notify_to->url);
	return token ? token : "";
}

static bool take(const wse_event *events, size_t count, void *arg)
{
	const wse_feeder *feeder = arg;
	wse_feed *target = NULL;
	wse_error err;
	wse_status status =
		wse_distributor_find(feeder->distribution, token_of(feeder), &target, &err);
	if (status == WSE_OK)
		status = wse_distributor_commit(feeder->distribution, target, events, count, true,
		                                &err);
	wse_feed_unref(&target);
	return status == WSE_OK;
}

static void remove_feeder(void *arg)
{
	wse_feeder *feeder = arg;
	wse_distribution *distribution = feeder->distribution;
	pthread_mutex_lock(&distribution->lock);
	DL_DELETE(distribution->feeders, feeder);
	pthread_mutex_unlock(&distribution->lock);
	wse_loop_revoke(distribution->feeding, &feeder->start);
	wse_pump_free(&feeder->pump);
	wse_feed_unref(&feeder->feed);
	free(feeder);
}

/* With the lock held. */
static void end_if_orphan(const wse_feeder *feeder)
{
	if (!wse_write_end_find(feeder->distribution, token_of(feeder)))
		wse_manager_end_soon(feeder->distribution->manager, feeder->feed, WSE_END_CANCELLED,
		                     "the queue or group that it fed has gone");
}

static void start(void *arg)
{
	wse_feeder *feeder = arg;
	wse_distribution *distribution = feeder->distribution;
	wse_consumer consumer = {
		.take = take,
		.ended = remove_feeder,
		.arg = feeder,
		.wants_notices = true,
	};
	feeder->pump = wse_pump_new(distribution->feeding, feeder->feed, &consumer);
	pthread_mutex_lock(&distribution->lock);
	end_if_orphan(feeder);
	pthread_mutex_unlock(&distribution->lock);
}

void wse_feeder_add(wse_distribution *distribution, wse_feed *feed)
{
	wse_feeder *feeder = WSE_NEW(wse_feeder);
	*feeder = (wse_feeder){
		.distribution = distribution,
		.feed = wse_feed_ref(feed),
		.start = { .run = start, .arg = feeder },
	};
	DL_APPEND(distribution->feeders, feeder);
	wse_loop_post(distribution->feeding, &feeder->start);
}

void wse_feeders_sweep(void *arg)
{
	wse_distribution *distribution = arg;
	const wse_feeder *feeder = NULL;
	pthread_mutex_lock(&distribution->lock);
	DL_FOREACH(distribution->feeders, feeder)
		end_if_orphan(feeder);
	pthread_mutex_unlock(&distribution->lock);
}

void wse_feeders_free(wse_distribution *distribution)
{
	wse_feeder *feeder = NULL;
	wse_feeder *next = NULL;
	DL_FOREACH_SAFE(distribution->feeders, feeder, next)
		remove_feeder(feeder);
}
