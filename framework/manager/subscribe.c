/* A new subscription: checked, placed in the pool, stored, and only then set going. */
#include "base/clock.h"
#include "base/log.h"
#include "core/pool/bookmark.h"
#include "manager/roster.h"

/* Owns what is made over the control socket. No user's name starts with a colon. */
#define NAMELESS_ADMIN ":admin"
/* How long a replacement waits for a delivery under way, which is otherwise sent again. */
#define REPLACE_PATIENCE WSE_SECONDS(2)

wse_status wse_manager_check_reader(const wse_manager *manager, const wse_selection *selection,
                                    const wse_caller *caller, wse_error *err)
{
	const wse_scope *scope = NULL;
	for (size_t i = 0; (scope = wse_selection_scope(selection, i)); i++) {
		wse_source *source = NULL;
		/* A source that is not in the catalog is private, and no request can name it. */
		if (wse_catalog_find(manager->parts.reading.catalog, NULL, scope->source, &source,
		                     err) == WSE_OK)
			WSE_TRY(wse_source_check_reader(source, caller, err));
	}
	return WSE_OK;
}

static wse_status check_terms(const wse_manager *manager, wse_terms *terms,
                              const wse_caller *caller, wse_error *err)
{
	const wse_sink_policy *policy = manager->parts.sink_policy;
	const wse_routing *routing = &manager->parts.routing;
	WSE_TRY(wse_manager_check_reader(manager, terms->selection, caller, err));
	WSE_TRY(routing->route(routing->arg, terms, err));
	if (terms->notify_to && !terms->in_process)
		WSE_TRY(wse_sink_policy_check(policy, terms->notify_to, caller->local, err));
	if (terms->end_to)
		WSE_TRY(wse_sink_policy_check(policy, terms->end_to, caller->local, err));
	return WSE_OK;
}

/* The pool seeks to a record, whose first events may still be too old. */
static wse_status seek_exactly(wse_pool *pool, int64_t since, wse_position *cursor_r,
                               wse_error *err)
{
	wse_record *record = NULL;
	WSE_TRY(wse_pool_seek(pool, since, cursor_r, err));
	WSE_TRY(wse_pool_read(pool, WSE_POSITION_RECORD(*cursor_r), NULL, &record, err));
	if (!record)
		return WSE_OK;
	size_t index = 0;
	while (index < wse_record_count(record) && wse_record_event(record, index).time < since)
		index++;
	*cursor_r = WSE_POSITION(wse_record_number(record), index);
	wse_record_unref(&record);
	return WSE_OK;
}

static wse_status find_outset(wse_pool *pool, const wse_start *start, wse_outset *outset_r,
                              wse_error *err)
{
	WSE_TRY(wse_pool_refresh(pool, err));
	wse_position end = wse_pool_end(pool);
	*outset_r = (wse_outset){ .start = start->kind == WSE_START_NOW ? end : 0 };
	if (start->kind == WSE_START_BOOKMARK) {
		WSE_TRY(wse_bookmark_read(start->bookmark, wse_pool_identity(pool),
		                          &outset_r->start, err));
		if (outset_r->start > end)
			return wse_fail(err, WSE_INVALID,
			                "that bookmark lies past the newest event");
	}
	if (start->kind == WSE_START_SINCE) {
		WSE_TRY(seek_exactly(pool, start->since, &outset_r->start, err));
		outset_r->start = WSE_MIN(outset_r->start, end);
		outset_r->sync_at = end;
	}
	return WSE_OK;
}

static void note_rejection(const wse_source_reply *reply, void *err)
{
	if (reply->acceptance == WSE_REJECTED)
		wse_fail(err, WSE_UNSUPPORTED, "source \"%s\" rejects the subject \"%s\": %s",
		         reply->source, reply->rows->target, reply->reason);
}

/* Predicates are answered source by source. Without them, a rejection leaves nothing to keep. */
static wse_status hear_sources(wse_manager *manager, const wse_entry *entry, const wse_terms *terms,
                               wse_error *err)
{
	wse_demand_await(manager->demand, entry->holding);
	err->status = WSE_OK;
	if (!terms->predicates)
		wse_demand_each_reply(manager->demand, entry->holding, note_rejection, err);
	return err->status;
}

/* With no application, it is transient. */
static wse_status establish(wse_manager *manager, wse_entry *entry, const wse_start *start,
                            const wse_application *application, wse_subscription *subscription,
                            wse_feed **feed_r, wse_error *err)
{
	WSE_TRY(find_outset(manager->parts.pool, start, &entry->outset, err));
	bool is_shared = application && manager->parts.cluster;
	WSE_TRY((is_shared ? wse_shards_add_standing_by
	                   : wse_notifier_add)(manager->notifier, subscription, &entry->outset,
	                                       start->kind != WSE_START_BOOKMARK, feed_r, err));
	/* Only now, so that the feed misses nothing that its demand causes. */
	entry->holding = wse_demand_add(manager->demand, subscription);
	entry->transient = !application || (application->transient && !is_shared);
	if (!application)
		return WSE_OK;
	if (!is_shared)
		WSE_TRY(hear_sources(manager, entry, wse_subscription_terms(subscription), err));
	entry->edition = wse_manager_new_edition(manager);
	return entry->transient ? WSE_OK
	                        : wse_manager_store(manager, *feed_r, &entry->outset, false,
	                                            entry->edition, application->request, err);
}

/* In a cluster a plugin learns of a subscription from the repository, so a rejection comes late. */
static wse_status hear_sources_afterwards(wse_manager *manager, wse_entry *entry, wse_feed **feed,
                                          wse_error *err)
{
	wse_status status = hear_sources(manager, entry,
	                                 wse_subscription_terms(wse_feed_subscription(*feed)), err);
	pthread_mutex_lock(&manager->lock);
	entry->is_awaited = false;
	pthread_cond_broadcast(&manager->released);
	pthread_mutex_unlock(&manager->lock);
	if (status == WSE_OK)
		return WSE_OK;

	wse_error ignored; /* it would then lapse with its lease */
	entry = wse_roster_hold(manager, *feed);
	if (entry &&
	    wse_reaper_end(manager, entry, WSE_END_UNSUBSCRIBED, err->text, &ignored) != WSE_OK)
		wse_roster_release(manager, entry, 0);
	wse_feed_unref(feed);
	return status;
}

/* Takes the subscription. */
static wse_status admit(wse_manager *manager, const wse_start *start,
                        const wse_application *application, wse_subscription *subscription,
                        wse_feed **feed_r, wse_error *err)
{
	wse_entry *entry = NULL;
	wse_status status = wse_roster_add(manager, wse_subscription_origin(subscription),
	                                   application != NULL, &entry, err);
	if (status == WSE_OK)
		status = establish(manager, entry, start, application, subscription, feed_r, err);
	if (status == WSE_OK) {
		bool is_awaited = entry->is_awaited = application && manager->parts.cluster;
		wse_roster_admit(manager, entry, wse_feed_ref(*feed_r));
		wse_feed_set_paused(*feed_r, false);
		wse_log_line(WSE_DEBUG, "subscription %s: began",
		             wse_subscription_id(subscription));
		if (is_awaited)
			status = hear_sources_afterwards(manager, entry, feed_r, err);
	} else if (entry) {
		if (*feed_r)
			wse_feed_end(*feed_r, WSE_END_UNSUBSCRIBED, err->text);
		wse_feed_unref(feed_r);
		wse_roster_remove(manager, entry, WSE_END_UNSUBSCRIBED, NULL);
	}
	wse_subscription_unref(&subscription);
	return status;
}

static wse_origin origin_of(const wse_application *application)
{
	const wse_caller *caller = application->caller;
	return (wse_origin){
		.id = application->id ? *application->id : wse_uuid_new(),
		.owner = !caller->user && caller->roles & WSE_ROLE_ADMIN ? NAMELESS_ADMIN
		                                                         : caller->user,
		.base_url = application->base_url,
		.local = caller->local,
		.by_admin = caller->roles & WSE_ROLE_ADMIN,
	};
}

/* Takes the terms. */
static wse_status grant(wse_manager *manager, const wse_application *application,
                        const wse_origin *origin, wse_terms *terms,
                        wse_subscription **subscription_r, wse_error *err)
{
	wse_lease lease;
	wse_status status = wse_manager_catch_up(manager, err);
	if (status == WSE_OK)
		status = check_terms(manager, terms, application->caller, err);
	if (status == WSE_OK)
		status = wse_lease_grant(&manager->lease_policy, &application->lease, &lease, err);
	if (status == WSE_OK)
		*subscription_r = wse_subscription_new(origin, terms, &lease);
	else
		wse_terms_free(terms);
	return status;
}

/* The checks of admit(), short of asking the sources. Takes the subscription. */
static wse_status rehearse(wse_manager *manager, const wse_application *application,
                           const wse_origin *origin, wse_subscription *subscription, wse_error *err)
{
	application->rehearsal->lease = wse_subscription_lease(subscription);
	wse_subscription_unref(&subscription);
	wse_outset outset;
	WSE_TRY(wse_roster_check_quotas(manager, origin, err));
	WSE_TRY(find_outset(manager->parts.pool, &application->start, &outset, err));
	WSE_TRY(wse_outset_fit(&outset, wse_pool_start(manager->parts.pool),
	                       application->start.kind != WSE_START_BOOKMARK, err));
	application->rehearsal->is_accepted = true;
	return wse_fail(err, WSE_FAILED, "it was only a rehearsal");
}

wse_status wse_manager_subscribe(wse_manager *manager, const wse_application *application,
                                 wse_terms *terms, wse_feed **feed_r, wse_error *err)
{
	*feed_r = NULL;
	wse_origin origin = origin_of(application);
	wse_subscription *subscription = NULL;
	wse_rehearsal *rehearsal = application->rehearsal;
	if (rehearsal)
		rehearsal->note_terms(rehearsal, terms, &application->start);
	WSE_TRY(grant(manager, application, &origin, terms, &subscription, err));
	if (rehearsal)
		return rehearse(manager, application, &origin, subscription, err);
	return admit(manager, &application->start, application, subscription, feed_r, err);
}

static const char *selection_key(const wse_subscription *subscription)
{
	return wse_selection_key(wse_subscription_terms(subscription)->selection);
}

static void swap_feed(wse_manager *manager, wse_entry *entry, wse_feed *heir)
{
	wse_feed *old = wse_roster_swap(manager, entry, heir);
	wse_feed_give_way(old, heir);
	wse_feed_unref(&old);
	manager->parts.routing.began(manager->parts.routing.arg, manager, heir);
}

/* The entry is held, and its feed is left paused. */
static wse_status hand_over(wse_manager *manager, wse_entry *entry, wse_subscription *heir,
                            wse_span request, wse_feed **feed_r, wse_error *err)
{
	wse_outset outset = { .start = wse_feed_halt(entry->feed, REPLACE_PATIENCE) };
	if (!wse_same(selection_key(wse_feed_subscription(entry->feed)), selection_key(heir)))
		outset.start = wse_pool_end(manager->parts.pool);
	WSE_TRY(wse_notifier_add(manager->notifier, heir, &outset, true, feed_r, err));
	wse_status status = wse_manager_store(manager, *feed_r, &outset, false,
	                                      wse_manager_new_edition(manager), request, err);
	if (status == WSE_OK) {
		entry->outset = outset;
		swap_feed(manager, entry, *feed_r);
	} else {
		wse_feed_give_way(*feed_r, entry->feed);
		wse_feed_unref(feed_r);
	}
	return status;
}

wse_status wse_manager_replace(wse_manager *manager, wse_feed *feed,
                               const wse_application *application, wse_terms *terms,
                               wse_feed **feed_r, wse_error *err)
{
	*feed_r = NULL;
	wse_origin origin = *wse_subscription_origin(wse_feed_subscription(feed));
	origin.local = application->caller->local;
	wse_subscription *heir = NULL;
	WSE_TRY(grant(manager, application, &origin, terms, &heir, err));
	wse_entry *entry = NULL;
	if (wse_manager_hold(manager, feed, &entry, err) != WSE_OK) {
		wse_subscription_unref(&heir);
		return err->status;
	}
	bool was_paused = wse_feed_is_paused(feed);
	wse_status status = hand_over(manager, entry, heir, application->request, feed_r, err);
	wse_feed_set_paused(entry->feed, was_paused && status != WSE_OK);
	wse_roster_release(manager, entry, 0);
	wse_subscription_unref(&heir);
	return status;
}

/* Takes the terms. */
static wse_subscription *without_lease(const wse_manager *manager, const wse_origin *origin,
                                       wse_terms terms)
{
	static const wse_dialect in_process = { .name = "in-process" };
	terms.dialect = &in_process;
	wse_lease lease;
	wse_error ignored;
	wse_lease_grant(&manager->lease_policy, &(wse_lease_request){ .endless = true }, &lease,
	                &ignored);
	return wse_subscription_new(origin, &terms, &lease);
}

wse_status wse_manager_attach(wse_manager *manager, const char *owner, wse_selection **selection,
                              const wse_start *start, wse_feed **feed_r, wse_error *err)
{
	*feed_r = NULL;
	wse_origin origin = { .id = wse_uuid_new(),
		              .owner = owner,
		              .base_url = "",
		              .local = true,
		              .unshared = true };
	wse_terms terms = { .selection = *selection };
	*selection = NULL;
	return admit(manager, start, NULL, without_lease(manager, &origin, terms), feed_r, err);
}

/* The same after every restart, and no random UUID's, since its version is 8. */
static wse_uuid lane_id(wse_uuid id, unsigned index)
{
	WSE_ASSERT(index < 16);
	id.text[14] = '8';
	id.text[35] = "0123456789abcdef"[index];
	return id;
}

wse_feed *wse_manager_add_lane(wse_manager *manager, const wse_feed *feed, unsigned index,
                               wse_selection **selection)
{
	wse_origin origin = *wse_subscription_origin(wse_feed_subscription(feed));
	pthread_mutex_lock(&manager->lock);
	wse_outset outset = wse_roster_find(manager, origin.id.text)->outset;
	pthread_mutex_unlock(&manager->lock);

	origin.id = lane_id(origin.id, index);
	wse_terms terms = { .selection = *selection, .in_process = true };
	*selection = NULL;
	wse_subscription *subscription = without_lease(manager, &origin, terms);
	wse_feed *lane = NULL;
	wse_error err;
	if (manager->parts.cluster) {
		lane = wse_feed_new_standing_by(manager->notifier, subscription, &outset);
		wse_shards_put_to_work(manager->notifier, &lane, 1);
	} else if (manager->restoring) {
		lane = wse_notifier_restore(manager->notifier, subscription, &outset);
	} else {
		wse_notifier_add(manager->notifier, subscription, &outset, true, &lane, &err);
	}
	wse_subscription_unref(&subscription);
	wse_feed_set_paused(lane, false);
	return lane;
}
