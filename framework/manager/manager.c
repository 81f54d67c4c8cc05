#include "manager/manager.h"

#include "base/clock.h"
#include "manager/roster.h"

static const wse_option server_options[] = {
	{ "default_lease", WSE_DURATION, "7d", "The lease of a subscriber that asks for none" },
	{ "max_lease", WSE_DURATION, "366d", "The longest lease that is granted" },
};

static const wse_option limit_options[] = {
	{ "subscriptions", WSE_NUMBER, "100000", "Most subscriptions in all" },
	{ "subscriptions_per_user", WSE_NUMBER, "100000",
	  "Most subscriptions of one user; anonymous callers count as one" },
};

void wse_manager_declare(wse_settings *settings)
{
	wse_settings_declare(settings, "server", server_options, WSE_COUNT(server_options));
	wse_settings_declare(settings, "limits", limit_options, WSE_COUNT(limit_options));
	wse_notifier_declare(settings);
}

wse_status wse_manager_check(const wse_settings *settings, wse_error *err)
{
	for (size_t i = 0; i < WSE_COUNT(server_options); i++) {
		const char *key = server_options[i].name;
		int64_t length = wse_setting_number(settings, "server", key);
		if (length < 1 || length > WSE_DAYS(36500))
			return wse_setting_fail(settings, "server", key, 0, err,
			                        "server.%s must be from 1ms to 36500d", key);
	}
	return WSE_OK;
}

static void on_gave_up(wse_feed *feed, wse_end_cause cause, const char *reason, void *manager)
{
	wse_manager_end_soon(manager, feed, cause, reason);
}

static wse_status start(wse_manager *manager, wse_error *err)
{
	wse_notifier_parts parts = {
		.settings = manager->parts.settings,
		.pool = manager->parts.pool,
		.cluster = manager->parts.cluster,
		.sink_policy = manager->parts.sink_policy,
		.gave_up = on_gave_up,
		.arg = manager,
	};
	WSE_TRY(wse_loop_new("reaper", &manager->reaper, err));
	WSE_TRY(wse_endings_open(manager->parts.pool, manager->reaper, &manager->endings, err));
	WSE_TRY(wse_demand_open(manager->parts.reading.catalog, manager->parts.pool,
	                        manager->parts.cluster, &manager->demand, err));
	WSE_TRY(wse_notifier_new(&parts, &manager->notifier, err));
	WSE_TRY(wse_manager_restore(manager, err));
	WSE_TRY(wse_notifier_start(manager->notifier, err));
	if (manager->parts.cluster)
		wse_placement_offer(manager);
	wse_manager_follow_clock(manager);
	return wse_loop_start(manager->reaper, err);
}

wse_status wse_manager_start(const wse_manager_parts *parts, wse_manager **manager_r,
                             wse_error *err)
{
	const wse_settings *settings = parts->settings;
	wse_manager *manager = WSE_NEW(wse_manager);
	*manager = (wse_manager){
		.parts = *parts,
		.lease_policy.fallback = wse_setting_number(settings, "server", "default_lease"),
		.lease_policy.longest = wse_setting_number(settings, "server", "max_lease"),
		.most = (size_t)wse_setting_number(settings, "limits", "subscriptions"),
		.most_per_user =
			(size_t)wse_setting_number(settings, "limits", "subscriptions_per_user"),
		.reap_task = { .run = wse_reaper_run, .arg = manager },
		.reap_timer = { .run = wse_reaper_run, .arg = manager },
		.clock_timer = { .run = wse_manager_follow_clock, .arg = manager },
		.clock_offset = wse_wall() - wse_now(),
	};
	pthread_mutex_init(&manager->placing, NULL);
	pthread_mutex_init(&manager->lock, NULL);
	pthread_cond_init(&manager->released, NULL);

	wse_status status = start(manager, err);
	if (status != WSE_OK)
		wse_manager_stop(&manager);
	*manager_r = manager;
	return status;
}

static void end_for_shutdown(wse_feed *feed, void *manager)
{
	wse_error err;
	wse_manager_end(manager, feed, WSE_END_SHUTDOWN,
	                "the source stops, and keeps its subscriptions only in memory", &err);
}

void wse_manager_stop(wse_manager **manager_p)
{
	wse_manager *manager = *manager_p;
	if (!manager)
		return;
	wse_manager_stop_following(manager);
	if (manager->reaper) {
		wse_loop_stop(manager->reaper);
		wse_manager_follow_clock(manager);
	}
	if (!wse_repository_is_durable(manager->parts.repository))
		wse_manager_each(manager, &(wse_caller){ .roles = WSE_ROLE_ADMIN },
		                 end_for_shutdown, manager);
	wse_notifier_free(&manager->notifier);

	while (manager->entries)
		wse_roster_remove(manager, manager->entries, WSE_END_SHUTDOWN, NULL);
	wse_follow_forget_unserved(manager);
	wse_demand_close(&manager->demand);
	wse_loop_free(&manager->reaper);
	wse_timers_free(&manager->reviews);
	wse_endings_close(&manager->endings);
	pthread_cond_destroy(&manager->released);
	pthread_mutex_destroy(&manager->lock);
	pthread_mutex_destroy(&manager->placing);
	free(manager);
	*manager_p = NULL;
}

const wse_lease_policy *wse_manager_lease_policy(const wse_manager *manager)
{
	return &manager->lease_policy;
}

wse_demand_table *wse_manager_demand(const wse_manager *manager)
{
	return manager->demand;
}

bool wse_manager_is_idle(wse_manager *manager)
{
	return wse_notifier_is_idle(manager->notifier);
}
