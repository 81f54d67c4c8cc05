#include "manager/demand.h"

#include <uthash.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/thread.h"
#include "manager/desk.h"

/*
 * A mark in the pool for each source that has accepted a subscription's predicates, so that after
 * a restart its events pass at once, and those of a source that rejected them do not.
 */
#define ACCEPTED_PREFIX "accepted/"

struct stored_acceptance {
	char *key;
	UT_hash_handle hh;
};

struct wse_demand_table {
	wse_pool *pool;
	pthread_mutex_t lock;
	pthread_cond_t decided;
	wse_desk *desks; /* one for each source; guarded by .lock, as is all that they hold */
	size_t desk_count;
	struct stored_acceptance *stored; /* until the restore ends */
	bool is_open; /* the producers have started, so a source that is not served will not be */
};

struct wse_holding {
	size_t count;
	wse_claim claims[];
};

const char *wse_acceptance_name(wse_acceptance acceptance)
{
	static const char *const names[] = {
		[WSE_PENDING] = "PENDING",
		[WSE_ACCEPTED] = "ACCEPTED",
		[WSE_REJECTED] = "REJECTED",
	};
	return names[acceptance];
}

static wse_desk *find_desk(const wse_demand_table *table, const char *source)
{
	for (size_t i = 0; i < table->desk_count; i++) {
		if (wse_same(wse_source_name(table->desks[i].source), source))
			return &table->desks[i];
	}
	return NULL;
}

static wse_predicates *predicates_of(const wse_claim *claim)
{
	return wse_subscription_terms(claim->subscription)->predicates;
}

static char *mark_of(const wse_claim *claim)
{
	return wse_strf(ACCEPTED_PREFIX "%s/%s", wse_subscription_id(claim->subscription),
	                wse_source_name(claim->desk->source));
}

static void set_mark(wse_demand_table *table, const char *key, bool accepted)
{
	wse_marks *marks = wse_marks_new();
	wse_marks_set(marks, key, accepted ? "yes" : NULL);
	wse_pool_save_marks(table->pool, &marks, 0);
}

static void store_acceptance(wse_demand_table *table, const wse_claim *claim, bool accepted)
{
	char *key = mark_of(claim);
	set_mark(table, key, accepted);
	free(key);
}

static void on_decided(wse_claim *claim, void *arg)
{
	wse_demand_table *table = arg;
	const char *source = wse_source_name(claim->desk->source);
	bool accepted = claim->acceptance == WSE_ACCEPTED;
	if (predicates_of(claim)) {
		wse_predicates_set_accepted(predicates_of(claim), source, accepted);
		store_acceptance(table, claim, accepted);
	}
	if (!accepted)
		wse_log_line(WSE_WARNING, "subscription %s: source \"%s\" rejected it: %s",
		             wse_subscription_id(claim->subscription), source, claim->reason);
	pthread_cond_broadcast(&table->decided);
}

static void load_acceptance(const char *key, const char *value WSE_UNUSED, void *arg)
{
	wse_demand_table *table = arg;
	struct stored_acceptance *stored = WSE_NEW(struct stored_acceptance);
	stored->key = wse_strdup(key);
	HASH_ADD_STR(table->stored, key, stored);
}

/* False if there is none. */
static bool take_acceptance(wse_demand_table *table, const char *key)
{
	struct stored_acceptance *stored = NULL;
	HASH_FIND_STR(table->stored, key, stored);
	if (!stored)
		return false;
	HASH_DEL(table->stored, stored);
	free(stored->key);
	free(stored);
	return true;
}

wse_status wse_demand_open(const wse_catalog *catalog, wse_pool *pool, wse_demand_table **table_r,
                           wse_error *err)
{
	wse_demand_table *table = WSE_NEW(wse_demand_table);
	table->pool = pool;
	pthread_mutex_init(&table->lock, NULL);
	pthread_cond_init(&table->decided, NULL);
	while (wse_catalog_at(catalog, table->desk_count))
		table->desk_count++;
	table->desks = wse_resize(NULL, table->desk_count, sizeof(wse_desk));
	for (size_t i = 0; i < table->desk_count; i++)
		table->desks[i] = (wse_desk){ .source = wse_catalog_at(catalog, i),
			                      .decided = on_decided,
			                      .table = table };
	*table_r = table;
	return wse_pool_each_mark(pool, ACCEPTED_PREFIX, load_acceptance, table, err);
}

static void accept_unasked(wse_demand_table *table, wse_claim *claim)
{
	if (claim->desk->tell || claim->acceptance != WSE_PENDING)
		return;
	claim->acceptance = WSE_ACCEPTED;
	on_decided(claim, table);
}

void wse_demand_begin(wse_demand_table *table)
{
	pthread_mutex_lock(&table->lock);
	table->is_open = true;
	while (table->stored) {
		set_mark(table, table->stored->key, false);
		take_acceptance(table, table->stored->key);
	}
	for (size_t i = 0; i < table->desk_count; i++) {
		for (wse_claim *claim = table->desks[i].claims; claim; claim = claim->next)
			accept_unasked(table, claim);
	}
	pthread_mutex_unlock(&table->lock);
}

void wse_demand_close(wse_demand_table **table_p)
{
	wse_demand_table *table = *table_p;
	if (!table)
		return;
	while (table->stored)
		take_acceptance(table, table->stored->key);
	pthread_cond_destroy(&table->decided);
	pthread_mutex_destroy(&table->lock);
	free(table->desks);
	free(table);
	*table_p = NULL;
}

struct sorting {
	const wse_demand_table *table;
	wse_subscription *subscription;
	wse_holding *holding;
};

static void add_claim(const wse_want *want, void *arg)
{
	struct sorting *sorting = arg;
	wse_desk *desk = find_desk(sorting->table, want->source);
	size_t count = sorting->holding->count;
	/* A private source, such as a queue, has no producer to ask. */
	if (want->source && !desk)
		return;
	for (size_t i = 0; i < count; i++) {
		if (sorting->holding->claims[i].desk == desk)
			return;
	}
	sorting->holding = wse_resize(sorting->holding, 1,
	                              sizeof(wse_holding) + (count + 1) * sizeof(wse_claim));
	sorting->holding->claims[sorting->holding->count++] =
		(wse_claim){ .desk = desk, .subscription = sorting->subscription };
}

static bool was_accepted(wse_demand_table *table, const wse_claim *claim)
{
	if (!predicates_of(claim))
		return false;
	char *key = mark_of(claim);
	bool found = take_acceptance(table, key);
	free(key);
	return found;
}

static void lodge(wse_demand_table *table, wse_claim *claim)
{
	if (!claim->desk) {
		claim->acceptance = WSE_REJECTED;
		claim->reason = wse_strdup("no source owns these targets");
		return;
	}
	if (was_accepted(table, claim)) {
		claim->acceptance = WSE_ACCEPTED;
		wse_predicates_set_accepted(predicates_of(claim),
		                            wse_source_name(claim->desk->source), true);
	}
	wse_desk_add(claim->desk, claim);
	if (table->is_open)
		accept_unasked(table, claim);
}

wse_holding *wse_demand_add(wse_demand_table *table, wse_subscription *subscription)
{
	struct sorting sorting = { table, subscription, WSE_NEW(wse_holding) };
	wse_terms_each_want(wse_subscription_terms(subscription), add_claim, &sorting);
	pthread_mutex_lock(&table->lock);
	for (size_t i = 0; i < sorting.holding->count; i++)
		lodge(table, &sorting.holding->claims[i]);
	pthread_mutex_unlock(&table->lock);
	return sorting.holding;
}

void wse_demand_await(wse_demand_table *table, const wse_holding *holding)
{
	int64_t began = wse_stopwatch();
	pthread_mutex_lock(&table->lock);
	for (size_t i = 0; i < holding->count; i++) {
		const wse_claim *claim = &holding->claims[i];
		while (claim->acceptance == WSE_PENDING) {
			int64_t left = wse_source_answer_timeout(claim->desk->source) -
			               (wse_stopwatch() - began) / 1000;
			if (left <= 0)
				break;
			wse_cond_wait_for(&table->decided, &table->lock, left);
		}
	}
	pthread_mutex_unlock(&table->lock);
}

void wse_demand_remove(wse_demand_table *table, wse_holding **holding_p, bool for_good)
{
	wse_holding *holding = *holding_p;
	if (!holding)
		return;
	pthread_mutex_lock(&table->lock);
	for (size_t i = 0; i < holding->count; i++) {
		wse_claim *claim = &holding->claims[i];
		if (claim->desk)
			wse_desk_remove(claim->desk, claim);
		if (for_good && claim->desk && claim->acceptance == WSE_ACCEPTED &&
		    predicates_of(claim))
			store_acceptance(table, claim, false);
		free(claim->reason);
	}
	pthread_mutex_unlock(&table->lock);
	free(holding);
	*holding_p = NULL;
}

void wse_demand_each_reply(wse_demand_table *table, const wse_holding *holding,
                           void (*visit)(const wse_source_reply *reply, void *arg), void *arg)
{
	pthread_mutex_lock(&table->lock);
	for (size_t i = 0; i < holding->count; i++) {
		const wse_claim *claim = &holding->claims[i];
		wse_source_reply reply = { .acceptance = claim->acceptance,
			                   .reason = claim->reason };
		wse_want *rows = wse_claim_wants(claim, &reply.row_count);
		reply.source = rows->source;
		reply.rows = rows;
		visit(&reply, arg);
		free(rows);
	}
	pthread_mutex_unlock(&table->lock);
}

uint64_t wse_demand_serve(wse_demand_table *table, const char *source,
                          void (*tell)(const wse_demand_change *change, void *arg), void *arg)
{
	pthread_mutex_lock(&table->lock);
	wse_desk *desk = find_desk(table, source);
	uint64_t last_void = desk->last_id;
	wse_desk_serve(desk, tell, arg);
	pthread_mutex_unlock(&table->lock);
	return last_void;
}

void wse_demand_answer(wse_demand_table *table, const char *source, uint64_t id, bool accept,
                       const char *reason)
{
	pthread_mutex_lock(&table->lock);
	wse_desk_answer(find_desk(table, source), id, accept, reason);
	pthread_mutex_unlock(&table->lock);
}

bool wse_demand_exists(wse_demand_table *table, const char *source)
{
	pthread_mutex_lock(&table->lock);
	bool exists = find_desk(table, source)->claims != NULL;
	pthread_mutex_unlock(&table->lock);
	return exists;
}
