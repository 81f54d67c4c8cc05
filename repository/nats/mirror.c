#include "repository/nats/mirror.h"

#include <utlist.h>

#include "base/memory.h"
#include "base/thread.h"
#include "repository/nats/jetstream.h"

/* The last message before a quiet spell leaves no gap if it is lost, so the leader is asked. */
#define QUIET_MS 1000
/* A change is in the feed before it is acknowledged, but another thread brings it. */
#define FEED_DELAY_MS 100
#define RETRY_MS 100
#define MAX_SCANS 4
/* Markers below this note may have been erased. Whoever has missed any of them must reload. */
#define SWEEP_NOTE "wsevent.sweep"
#define MAX_LITTER 256

struct wse_mirror {
	wse_mirror_kind kind;
	wse_nats *nats;
	wse_bucket bucket;
	wse_view view;
	wse_nats_subscription *feed;
	pthread_t thread;
	bool has_thread;
	uint64_t own_sweep; /* the thread's: the note that it wrote last */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t work;
	pthread_cond_t moved;
	wse_bucket_entry *fed;
	uint64_t position; /* the view has all up to here; 0: it must be loaded afresh */
	bool has_gap;
	bool is_doubted; /* the bucket may have lost changes, as it does in a power cut */
	bool is_stopping;
};

const wse_bucket *wse_mirror_bucket(const wse_mirror *mirror)
{
	return &mirror->bucket;
}

wse_view *wse_mirror_view(wse_mirror *mirror)
{
	return &mirror->view;
}

/* What the board has lost shows in its sequences. A quiet bucket's may have been used again. */
static void take_feed(natsMsg *message, void *arg)
{
	wse_mirror *mirror = arg;
	pthread_mutex_lock(&mirror->lock);
	if (message)
		wse_bucket_read_feed(&mirror->bucket, message, &mirror->fed);
	else if (mirror->kind == WSE_MIRROR_BOARD)
		mirror->has_gap = true;
	else
		mirror->is_doubted = true;
	pthread_cond_signal(&mirror->work);
	pthread_mutex_unlock(&mirror->lock);
	natsMsg_Destroy(message);
}

/* Moves to the list what follows `at` without a gap, and returns how far that reaches. */
static uint64_t take_fed(wse_mirror *mirror, uint64_t at, wse_bucket_entry **list)
{
	wse_bucket_entry *known = NULL;
	while (mirror->fed && mirror->fed->sequence <= at + 1) {
		wse_bucket_entry *entry = mirror->fed;
		wse_bucket_entry **to = entry->sequence > at ? list : &known;
		DL_DELETE(mirror->fed, entry);
		DL_APPEND(*to, entry);
		at = WSE_MAX(at, entry->sequence);
	}
	wse_bucket_free_entries(&known);
	return at;
}

static uint64_t await_fed(wse_mirror *mirror, uint64_t at, uint64_t last, wse_bucket_entry **list)
{
	int64_t deadline = wse_nats_ms() + FEED_DELAY_MS;
	pthread_mutex_lock(&mirror->lock);
	while ((at = take_fed(mirror, at, list)) < last && !mirror->fed && wse_nats_ms() < deadline)
		wse_cond_wait_for(&mirror->work, &mirror->lock, FEED_DELAY_MS);
	pthread_mutex_unlock(&mirror->lock);
	return at;
}

static bool is_sweep(const wse_bucket_entry *entry)
{
	return entry->is_note && wse_same(entry->key, SWEEP_NOTE);
}

/* Every node forgets the litter, and the one that wrote the note erases it. */
static void follow_sweep(wse_mirror *mirror, uint64_t note)
{
	size_t count;
	uint64_t *litter = wse_view_take_litter(&mirror->view, &count);
	wse_error err;
	bool has_failed = note == mirror->own_sweep &&
	                  wse_bucket_erase(&mirror->bucket, litter, count, &err) != WSE_OK;
	free(litter);
	pthread_mutex_lock(&mirror->lock);
	mirror->is_doubted |= has_failed; /* a reload finds those that are left */
	pthread_mutex_unlock(&mirror->lock);
}

static void apply(wse_mirror *mirror, wse_bucket_entry *list)
{
	for (wse_bucket_entry *entry = list; entry; entry = entry->next) {
		wse_view_apply(&mirror->view, entry);
		if (is_sweep(entry))
			follow_sweep(mirror, entry->sequence);
	}
}

static void move_to(wse_mirror *mirror, uint64_t position)
{
	if (mirror->kind == WSE_MIRROR_BOARD)
		wse_nats_note_silence(mirror->nats, NULL);
	pthread_mutex_lock(&mirror->lock);
	mirror->position = position;
	pthread_cond_broadcast(&mirror->moved);
	pthread_mutex_unlock(&mirror->lock);
}

static int by_sequence(const wse_bucket_entry *a, const wse_bucket_entry *b)
{
	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static bool has_sweep_after(const wse_bucket_entry *list, uint64_t sequence)
{
	for (; list; list = list->next)
		if (is_sweep(list) && list->sequence > sequence)
			return true;
	return false;
}

/*
 * Gathers all that follows `*at`; WSE_EXPIRED if that is no longer possible. A scan misses a key
 * that is overwritten meanwhile, so the list is whole only once the feed has led up to a later
 * barrier.
 */
static wse_status gather(wse_mirror *mirror, uint64_t *at, wse_bucket_entry **list, wse_error *err)
{
	uint64_t first_gap = 0;
	for (int scans = 0; scans < MAX_SCANS; scans++) {
		uint64_t last;
		WSE_TRY(wse_bucket_barrier(&mirror->bucket, &last, err));
		if (last <= *at)
			return wse_fail(err, WSE_EXPIRED, "%s has lost changes",
			                mirror->bucket.stream);
		*at = await_fed(mirror, *at, last, list);
		if (*at >= last && first_gap && has_sweep_after(*list, first_gap))
			return wse_fail(err, WSE_EXPIRED, "%s was swept", mirror->bucket.stream);
		if (*at >= last)
			return WSE_OK;
		first_gap = first_gap ? first_gap : *at;
		WSE_TRY(wse_bucket_scan(&mirror->bucket, *at + 1, last,
		                        mirror->kind == WSE_MIRROR_BOARD, list, err));
		*at = last;
	}
	return wse_fail(err, WSE_UNAVAILABLE, "NATS is away: the changes to %s do not arrive on %s",
	                mirror->bucket.stream, mirror->bucket.feed);
}

static wse_status catch_up_from(wse_mirror *mirror, uint64_t position, wse_error *err)
{
	pthread_mutex_lock(&mirror->lock);
	if (!position)
		wse_bucket_free_entries(&mirror->fed);
	mirror->position = position;
	mirror->has_gap = mirror->is_doubted = false;
	pthread_mutex_unlock(&mirror->lock);

	wse_bucket_entry *list = NULL;
	uint64_t at = position;
	wse_status status = gather(mirror, &at, &list, err);
	if (status == WSE_OK) {
		DL_SORT(list, by_sequence);
		if (position)
			apply(mirror, list);
		else
			wse_view_replace(&mirror->view, list);
		move_to(mirror, at);
	}
	wse_bucket_free_entries(&list);
	return status;
}

static wse_status catch_up(wse_mirror *mirror, uint64_t position, wse_error *err)
{
	wse_status status = catch_up_from(mirror, position, err);
	if (status == WSE_EXPIRED)
		status = catch_up_from(mirror, 0, err);
	if (status == WSE_EXPIRED)
		status = wse_fail(err, WSE_UNAVAILABLE, "NATS is away: %s", err->text);
	return status;
}

/* The functions from here to `run` are called with the lock held, and release it while they work.
 */

static void repair(wse_mirror *mirror)
{
	uint64_t position = mirror->is_doubted ? 0 : mirror->position;
	pthread_mutex_unlock(&mirror->lock);
	wse_error err;
	wse_status status = catch_up(mirror, position, &err);
	if (status != WSE_OK && mirror->kind == WSE_MIRROR_BOARD)
		wse_nats_note_silence(mirror->nats, &err);
	pthread_mutex_lock(&mirror->lock);
	if (status == WSE_OK)
		return;
	mirror->has_gap = true;
	wse_bucket_free_entries(&mirror->fed);
	if (!mirror->is_stopping)
		wse_cond_wait_for(&mirror->work, &mirror->lock, RETRY_MS);
}

static void read_feed(wse_mirror *mirror)
{
	wse_bucket_entry *list = NULL;
	uint64_t at = take_fed(mirror, mirror->position, &list);
	mirror->has_gap = mirror->fed != NULL;
	pthread_mutex_unlock(&mirror->lock);
	apply(mirror, list);
	wse_bucket_free_entries(&list);
	move_to(mirror, at);
	wse_error err;
	if (mirror->view.litter >= MAX_LITTER && mirror->own_sweep <= at)
		wse_bucket_note(&mirror->bucket, SWEEP_NOTE, wse_span_of(""), &mirror->own_sweep,
		                &err);
	pthread_mutex_lock(&mirror->lock);
}

static void await_work(wse_mirror *mirror)
{
	if (wse_cond_wait_for(&mirror->work, &mirror->lock, QUIET_MS) == 0 || mirror->fed)
		return;
	uint64_t position = mirror->position;
	pthread_mutex_unlock(&mirror->lock);
	bool is_current = wse_bucket_ends_at(&mirror->bucket, position);
	pthread_mutex_lock(&mirror->lock);
	mirror->has_gap |= !is_current && !mirror->fed;
}

static void *run(void *arg)
{
	wse_mirror *mirror = arg;
	pthread_mutex_lock(&mirror->lock);
	while (!mirror->is_stopping) {
		if (mirror->has_gap || mirror->is_doubted)
			repair(mirror);
		else if (mirror->fed)
			read_feed(mirror);
		else
			await_work(mirror);
	}
	pthread_mutex_unlock(&mirror->lock);
	return NULL;
}

static bool has_reached(const wse_mirror *mirror, uint64_t sequence)
{
	return !mirror->is_doubted && mirror->position >= sequence;
}

static uint64_t position_of(wse_mirror *mirror)
{
	pthread_mutex_lock(&mirror->lock);
	uint64_t position = mirror->position;
	pthread_mutex_unlock(&mirror->lock);
	return position;
}

/* `last` was written after the view had reached `before`. */
static wse_status await_written(wse_mirror *mirror, uint64_t before, uint64_t last, wse_error *err)
{
	int64_t deadline = wse_nats_ms() + WSE_NATS_PATIENCE_MS;
	pthread_mutex_lock(&mirror->lock);
	mirror->is_doubted |= last <= before;
	if (mirror->is_doubted)
		pthread_cond_signal(&mirror->work);
	while (!has_reached(mirror, last) && wse_nats_ms() < deadline)
		wse_cond_wait_for(&mirror->moved, &mirror->lock, FEED_DELAY_MS);
	bool is_current = has_reached(mirror, last);
	pthread_mutex_unlock(&mirror->lock);
	return is_current ? WSE_OK
	                  : wse_fail(err, WSE_UNAVAILABLE,
	                             "this node has not yet caught up with %s in NATS",
	                             mirror->bucket.stream);
}

wse_status wse_mirror_sync(wse_mirror *mirror, wse_error *err)
{
	uint64_t before = position_of(mirror);
	uint64_t barrier;
	WSE_TRY(wse_bucket_barrier(&mirror->bucket, &barrier, err));
	return await_written(mirror, before, barrier, err);
}

wse_status wse_mirror_create(wse_mirror *mirror, const char *key, wse_span value, wse_error *err)
{
	uint64_t before = position_of(mirror);
	uint64_t claim = 0;
	if (!wse_view_sequence_of(&mirror->view, key)) {
		WSE_TRY(wse_bucket_claim(&mirror->bucket, key, value, &claim, err));
		WSE_TRY(await_written(mirror, before, claim, err));
	}
	bool has_won = claim && wse_view_sequence_of(&mirror->view, key) == claim;
	return has_won ? WSE_OK : wse_fail(err, WSE_CONFLICT, "%s exists already", key);
}

static wse_status start(wse_mirror *mirror, const char *location, wse_error *err)
{
	bool is_board = mirror->kind == WSE_MIRROR_BOARD;
	WSE_TRY(wse_nats_open(location, &mirror->nats, err));
	WSE_TRY(wse_bucket_open(&mirror->bucket, mirror->nats, is_board ? "board" : "subscriptions",
	                        is_board, err));
	mirror->feed = wse_nats_subscribe(mirror->nats, mirror->bucket.feed, take_feed, mirror);
	int64_t began = wse_nats_ms();
	while (catch_up(mirror, 0, err) != WSE_OK)
		if (!wse_jetstream_may_retry(err, began))
			return err->status;
	WSE_TRY(wse_thread_start(&mirror->thread, "nats mirror", run, mirror, err));
	mirror->has_thread = true;
	return WSE_OK;
}

wse_status wse_mirror_open(const char *location, wse_mirror_kind kind, wse_mirror **mirror_r,
                           wse_error *err)
{
	*mirror_r = WSE_NEW(wse_mirror);
	**mirror_r = (wse_mirror){
		.kind = kind,
		.view.lock = PTHREAD_MUTEX_INITIALIZER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.work = PTHREAD_COND_INITIALIZER,
		.moved = PTHREAD_COND_INITIALIZER,
	};
	wse_status status = start(*mirror_r, location, err);
	if (status != WSE_OK)
		wse_mirror_close(mirror_r);
	return status;
}

void wse_mirror_close(wse_mirror **mirror_p)
{
	wse_mirror *mirror = *mirror_p;
	pthread_mutex_lock(&mirror->lock);
	mirror->is_stopping = true;
	pthread_cond_signal(&mirror->work);
	pthread_mutex_unlock(&mirror->lock);
	if (mirror->has_thread)
		pthread_join(mirror->thread, NULL);
	wse_nats_unsubscribe(&mirror->feed);
	wse_bucket_free_entries(&mirror->fed);
	wse_view_free(&mirror->view);
	wse_bucket_close(&mirror->bucket);
	wse_nats_close(&mirror->nats);
	free(mirror);
	*mirror_p = NULL;
}
