/* Ends subscriptions: on request, when their lease is over, and when delivery has given up. */
#include "base/clock.h"
#include "base/log.h"
#include "manager/roster.h"

#define RETRY_DELAY WSE_SECONDS(1)

void wse_reaper_dismiss(wse_manager *manager, wse_entry *entry, wse_end_cause cause,
                        const char *reason)
{
	/* Out of the roster first, so that whoever hears of the end finds it ended. */
	wse_feed *feed = wse_feed_ref(entry->feed);
	char *kept_reason = wse_strdup(reason);
	wse_roster_remove(manager, entry, cause, reason);
	wse_feed_end(feed, cause, kept_reason);
	manager->parts.routing.ended(manager->parts.routing.arg, feed);
	free(kept_reason);
	wse_feed_unref(&feed);
}

wse_status wse_reaper_end(wse_manager *manager, wse_entry *entry, wse_end_cause cause,
                          const char *reason, wse_error *err)
{
	if (!entry->transient)
		WSE_TRY(wse_repository_delete(manager->parts.repository, entry->id, err));
	bool is_routine = !wse_end_cause_is_announced(cause) || cause == WSE_END_SHUTDOWN;
	wse_log_line(cause == WSE_END_UNSUBSCRIBED ? WSE_DEBUG
	             : is_routine                  ? WSE_INFO
	                                           : WSE_WARNING,
	             "subscription %s: ended (%s): %s", entry->id->text, wse_end_cause_name(cause),
	             reason);
	wse_reaper_dismiss(manager, entry, cause, reason);
	return WSE_OK;
}

/* Holds the entry that is due, if one is. Otherwise sets the timer for the next. */
static wse_entry *take_due(wse_manager *manager)
{
	wse_entry *entry = NULL;
	pthread_mutex_lock(&manager->lock);
	wse_timer *next = wse_timers_earliest(&manager->reviews);
	if (next && next->deadline <= wse_now()) {
		wse_timers_remove(&manager->reviews, next);
		entry = next->arg;
		entry->held = true;
	} else if (next) {
		wse_timer_set(manager->reaper, &manager->reap_timer, next->deadline);
	}
	pthread_mutex_unlock(&manager->lock);
	return entry;
}

static void review(wse_manager *manager, wse_entry *entry)
{
	pthread_mutex_lock(&manager->lock);
	const char *reason = entry->doom ? entry->doom->reason : "its lease ran out";
	wse_end_cause cause = entry->doom ? entry->doom->cause : WSE_END_EXPIRED;
	pthread_mutex_unlock(&manager->lock);

	wse_error err;
	/* A lease to a fixed time has time left here if the wall clock was set back. */
	if (cause == WSE_END_EXPIRED &&
	    wse_subscription_time_left(wse_feed_subscription(entry->feed)))
		wse_roster_release(manager, entry, 0);
	else if (!wse_manager_is_here(manager, entry->id) ||
	         wse_reaper_end(manager, entry, cause, reason, &err) != WSE_OK)
		wse_roster_release(manager, entry, RETRY_DELAY);
}

void wse_reaper_run(void *arg)
{
	wse_manager *manager = arg;
	wse_entry *entry = take_due(manager);
	if (!entry)
		return;
	review(manager, entry);
	wse_loop_post(manager->reaper, &manager->reap_task);
}

void wse_manager_end_soon(wse_manager *manager, wse_feed *feed, wse_end_cause cause,
                          const char *reason)
{
	pthread_mutex_lock(&manager->lock);
	wse_entry *entry = wse_roster_find_by_feed(manager, feed);
	if (entry && entry->feed == feed && !entry->doom) {
		entry->doom = WSE_NEW(wse_ending);
		entry->doom->cause = cause;
		wse_copy_cut(entry->doom->reason, sizeof(entry->doom->reason), reason);
		if (!entry->held)
			wse_roster_schedule(manager, entry, wse_now());
	}
	pthread_mutex_unlock(&manager->lock);
}
