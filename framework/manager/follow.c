/* In a cluster: keeps the roster in step with the repository, which other nodes change too. */
#include "manager/roster.h"

/* A subscription that is stored, but cannot run here, keeps its cursor for when it can. */
struct wse_unserved {
	wse_uuid id;
	UT_hash_handle hh;
};

static struct wse_unserved *find_unserved(const wse_manager *manager, const char *id)
{
	struct wse_unserved *unserved = NULL;
	HASH_FIND_STR(manager->unserved, id, unserved);
	return unserved;
}

bool wse_follow_is_unserved(const char *id, void *manager)
{
	return find_unserved(manager, id);
}

static void note_served(wse_manager *manager, const wse_uuid *id, bool served)
{
	struct wse_unserved *unserved = find_unserved(manager, id->text);
	if (unserved && served) {
		HASH_DEL(manager->unserved, unserved);
		free(unserved);
	} else if (!unserved && !served) {
		unserved = WSE_NEW(struct wse_unserved);
		unserved->id = *id;
		HASH_ADD_STR(manager->unserved, id.text, unserved);
	}
}

void wse_follow_forget_unserved(wse_manager *manager)
{
	while (manager->unserved)
		note_served(manager, &manager->unserved->id, true);
}

struct news {
	wse_manager *manager;
	wse_entry *entry;  /* held; NULL while there is none */
	bool is_loading;   /* at the start, just after the sources were read */
	wse_error setback; /* why it must be read again later, if it must */
};

static void take_lease_and_pause(wse_entry *entry, const wse_stored *stored)
{
	wse_subscription *subscription = wse_feed_subscription(entry->feed);
	if (wse_subscription_lease(subscription).expires != stored->expires) {
		wse_lease lease = wse_lease_resume(stored->lease_kind, stored->expires);
		wse_subscription_set_lease(subscription, &lease);
	}
	if (wse_feed_is_paused(entry->feed) != stored->paused)
		wse_feed_set_paused(entry->feed, stored->paused);
}

static void note_unowned(const wse_want *want, void *found)
{
	*(bool *)found |= !want->source;
}

static bool has_unowned_targets(const wse_subscription *subscription)
{
	bool found = false;
	wse_terms_each_want(wse_subscription_terms(subscription), note_unowned, &found);
	return found;
}

/* Its source, or the owner of a target, may be one that another node has only just announced. */
static wse_status revive(struct news *news, const wse_stored *stored, const xmlNode *request,
                         wse_subscription **subscription_r, wse_error *err)
{
	wse_manager *manager = news->manager;
	wse_status status = wse_manager_revive(manager, stored, request, subscription_r, err);
	bool may_lack_source = status == WSE_NOT_FOUND || (status == WSE_OK && !news->is_loading &&
	                                                   has_unowned_targets(*subscription_r));
	if (may_lack_source) {
		wse_subscription_unref(subscription_r);
		status = wse_board_sync(wse_cluster_board(manager->parts.cluster), err);
		if (status == WSE_OK)
			status = wse_manager_revive(manager, stored, request, subscription_r, err);
		else
			news->setback = *err;
	}
	bool is_dormant = status != WSE_OK && status != WSE_INVALID;
	if (is_dormant)
		wse_endings_add_dormant(manager->endings, &stored->origin, err->text);
	note_served(manager, &stored->origin.id, !is_dormant);
	return status;
}

/* Leaves the entry held. */
static void enter(struct news *news, const wse_stored *stored, wse_subscription *subscription)
{
	wse_manager *manager = news->manager;
	/* A Subscribe on this node may have taken the id meanwhile. */
	if (!news->entry && wse_roster_add(manager, wse_subscription_origin(subscription), false,
	                                   &news->entry, &news->setback) != WSE_OK)
		return;
	wse_entry *entry = news->entry;
	entry->outset = wse_manager_outset_of(manager, stored);
	entry->edition = stored->edition;
	entry->is_stale = false;
	wse_placement_stand_by(manager, entry, subscription, stored->paused);
}

static wse_status take_in(const wse_stored *stored, const xmlNode *request, void *arg,
                          wse_error *err)
{
	struct news *news = arg;
	wse_entry *entry = news->entry;
	/* A feed at work is ahead of its document, since its own node makes the changes. */
	if (entry && (entry->edition == stored->edition || !wse_feed_is_standing_by(entry->feed))) {
		entry->is_stale = entry->edition != stored->edition;
		take_lease_and_pause(entry, stored);
		return WSE_OK;
	}
	wse_subscription *subscription = NULL;
	WSE_TRY(revive(news, stored, request, &subscription, err));
	enter(news, stored, subscription);
	wse_subscription_unref(&subscription);
	return WSE_OK;
}

wse_status wse_follow_reread(wse_manager *manager, const wse_uuid *id, wse_error *err)
{
	/* Held while it is read, so that no change of this node's own can come in between. */
	struct news news = { manager, .entry = wse_roster_hold_id(manager, id->text) };
	wse_status status = wse_repository_get(manager->parts.repository, id, take_in, &news, err);
	if (status == WSE_NOT_FOUND) {
		note_served(manager, id, true);
		if (news.entry)
			wse_reaper_dismiss(manager, news.entry, WSE_END_UNSUBSCRIBED, NULL);
		return WSE_OK;
	}
	if (status == WSE_OK && news.setback.status != WSE_OK)
		status = (*err = news.setback).status;
	if (status == WSE_OK && news.entry)
		status = wse_placement_put_to_work(manager, news.entry, err);
	if (news.entry)
		wse_roster_release(manager, news.entry, 0);
	return status;
}

static wse_status on_changed(const wse_uuid *id, void *arg, wse_error *err)
{
	wse_manager *manager = arg;
	pthread_mutex_lock(&manager->placing);
	wse_status status = wse_follow_reread(manager, id, err);
	pthread_mutex_unlock(&manager->placing);
	return status;
}

static wse_status load(const wse_stored *stored, const xmlNode *request, void *manager,
                       wse_error *err)
{
	struct news news = { manager, .entry = wse_roster_hold_id(manager, stored->origin.id.text),
		             .is_loading = true };
	wse_status status = take_in(stored, request, &news, err);
	if (news.entry)
		wse_roster_release(manager, news.entry, 0);
	return status;
}

wse_status wse_follow_begin(wse_manager *manager, wse_error *err)
{
	pthread_mutex_lock(&manager->placing);
	wse_repository_follow(manager->parts.repository, on_changed, manager);
	wse_status status = wse_repository_load(manager->parts.repository, load, manager, err);
	pthread_mutex_unlock(&manager->placing);
	return status;
}

void wse_manager_stop_following(wse_manager *manager)
{
	if (manager && manager->parts.cluster)
		wse_repository_unfollow(manager->parts.repository);
}

wse_status wse_manager_catch_up(wse_manager *manager, wse_error *err)
{
	return manager->parts.cluster ? wse_repository_sync(manager->parts.repository, err)
	                              : WSE_OK;
}
