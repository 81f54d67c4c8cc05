#include "host/publishers.h"

#include <pthread.h>
#include <uthash.h>

#include "base/log.h"
#include "base/memory.h"
#include "host/enrolment.h"

#define LONGEST_SILENCE (2 * WSE_HEARTBEAT_INTERVAL)
#define SILENT "it has missed 2 heartbeats"
#define LEFT "it has left"
#define DISPLACED "it was silent, and another needed its place"
#define SOURCELESS "its source is no longer configured"
/* A message to it is the id of a publisher that was heard. */
#define SIGNS_OF_LIFE "publishers"
#define PASS_ON_INTERVAL WSE_SECONDS(1)

typedef struct {
	wse_enrolment is;
	int64_t last_heard;
	int64_t last_passed_on; /* by any node */
	bool is_silent;
	UT_hash_handle hh;
} publisher;

struct wse_publishers {
	const wse_stage *stage;
	wse_board *board; /* NULL on a single machine */
	size_t most;
	wse_task review_task;
	wse_timer review_timer;
	pthread_mutex_t lock;
	publisher *all; /* guarded by .lock, as is the next */
	bool is_restored;
};

static const wse_option limit_options[] = {
	{ "publishers", WSE_NUMBER, "1000", "Most registered publishers" },
};

void wse_publishers_declare(wse_settings *settings)
{
	wse_settings_declare(settings, "limits", limit_options, WSE_COUNT(limit_options));
}

static wse_announcement describe(const publisher *one)
{
	return (wse_announcement){
		.source = one->is.source,
		.publisher = one->is.name,
		.patterns = (const char *const *)one->is.patterns,
		.pattern_count = one->is.pattern_count,
		.state = one->is_silent ? WSE_STATE_UNAVAILABLE : WSE_STATE_AVAILABLE,
		.cause = one->is_silent ? SILENT : NULL,
	};
}

static void set_silent(wse_publishers *self, publisher *one, bool is_silent)
{
	one->is_silent = is_silent;
	wse_announcement news = describe(one);
	if (wse_announce(self->stage->announcer, &news))
		wse_log_line(is_silent ? WSE_WARNING : WSE_INFO, "source %s: publisher %s is %s",
		             news.source, news.publisher,
		             is_silent ? "unavailable: " SILENT : "available");
	if (!is_silent)
		wse_loop_post(self->stage->loop, &self->review_task);
}

static void review(void *arg)
{
	wse_publishers *self = arg;
	int64_t next = INT64_MAX;
	pthread_mutex_lock(&self->lock);
	for (publisher *each = self->all; each; each = each->hh.next) {
		int64_t deadline = each->last_heard + LONGEST_SILENCE;
		if (!each->is_silent && deadline <= wse_now())
			set_silent(self, each, true);
		if (!each->is_silent)
			next = WSE_MIN(next, deadline);
	}
	pthread_mutex_unlock(&self->lock);
	if (next != INT64_MAX)
		wse_timer_set(self->stage->loop, &self->review_timer, next);
}

/* Takes the enrolment. */
static publisher *enter(wse_publishers *self, const wse_enrolment *enrolment)
{
	publisher *one = WSE_NEW(publisher);
	*one = (publisher){ .is = *enrolment,
		            .last_heard = wse_now(),
		            .last_passed_on = wse_now() };
	HASH_ADD_STR(self->all, is.id.text, one);
	return one;
}

static void release(publisher *one)
{
	wse_enrolment_free(&one->is);
	free(one);
}

/* With no `cause`, another takes its name, so nothing is announced. */
static void forget(wse_publishers *self, publisher *one, const char *cause)
{
	wse_announcement news = describe(one);
	news.state = WSE_STATE_GONE;
	news.cause = cause;
	if (cause)
		wse_announce(self->stage->announcer, &news);
	HASH_DEL(self->all, one);
	release(one);
}

static void dismiss(wse_publishers *self, publisher *one, const char *cause)
{
	wse_enrolment_erase(&one->is, self->stage->pool);
	forget(self, one, cause);
}

static bool has_source(const wse_publishers *self, const publisher *one)
{
	wse_source *source = NULL;
	return wse_catalog_find(self->stage->catalog, NULL, one->is.source, &source,
	                        &(wse_error){ 0 }) == WSE_OK;
}

static publisher *find_id(const wse_publishers *self, const char *id)
{
	publisher *found = NULL;
	wse_uuid uuid;
	if (wse_uuid_parse(wse_span_of(id), &uuid))
		HASH_FIND_STR(self->all, uuid.text, found);
	return found;
}

static publisher *find_namesake(const wse_publishers *self, const wse_enrolment *newcomer)
{
	publisher *each = self->all;
	while (each && !(wse_same(each->is.name, newcomer->name) &&
	                 wse_same(each->is.source, newcomer->source)))
		each = each->hh.next;
	return each;
}

/* Takes the enrolment. */
static void admit(wse_publishers *self, const wse_enrolment *enrolment)
{
	publisher *namesake = find_namesake(self, enrolment);
	if (namesake)
		dismiss(self, namesake, NULL);
	set_silent(self, enter(self, enrolment), false);
}

static void note_life(wse_publishers *self, publisher *one)
{
	one->last_heard = wse_now();
	if (one->is_silent)
		set_silent(self, one, false);
}

/* One that was alive has its full time again: it could not reach us while we were down. */
static void restore(wse_enrolment *enrolment, void *arg)
{
	wse_publishers *self = arg;
	publisher *one = enter(self, enrolment);
	wse_announcement about = describe(one);
	one->is_silent =
		wse_announced_state(self->stage->announcer, &about) == WSE_STATE_UNAVAILABLE;
	if (!has_source(self, one))
		dismiss(self, one, SOURCELESS);
}

/* A mark does not say why it went. */
static const char *likely_cause(const wse_publishers *self, const publisher *one)
{
	if (!has_source(self, one))
		return SOURCELESS;
	return one->is_silent && HASH_COUNT(self->all) >= self->most ? DISPLACED : LEFT;
}

/* All nodes, the writer too, take changes from the board, and so in the same order. */
static void hear_mark(const char *key, const wse_span *value, void *arg)
{
	wse_publishers *self = arg;
	const char *id = key + strlen(WSE_BOARD_MARKS WSE_ENROLMENT_MARKS);
	wse_enrolment enrolment;
	pthread_mutex_lock(&self->lock);
	publisher *one = find_id(self, id);
	if (one && !value) {
		forget(self, one, likely_cause(self, one));
	} else if (!one && value && wse_enrolment_read(id, value->data, &enrolment)) {
		if (self->is_restored)
			admit(self, &enrolment);
		else
			restore(&enrolment, self);
	}
	pthread_mutex_unlock(&self->lock);
}

static void hear_sign_of_life(wse_span id, void *arg)
{
	wse_publishers *self = arg;
	pthread_mutex_lock(&self->lock);
	publisher *one = find_id(self, id.data);
	if (one) {
		one->last_passed_on = wse_now();
		note_life(self, one);
	}
	pthread_mutex_unlock(&self->lock);
}

static wse_status follow_board(wse_publishers *self, wse_error *err)
{
	wse_board_watch(self->board, WSE_BOARD_MARKS WSE_ENROLMENT_MARKS, hear_mark, self);
	pthread_mutex_lock(&self->lock);
	self->is_restored = true;
	pthread_mutex_unlock(&self->lock);
	return wse_board_listen(self->board, SIGNS_OF_LIFE, hear_sign_of_life, self, err);
}

wse_status wse_publishers_new(const wse_stage *stage, wse_publishers **publishers_r, wse_error *err)
{
	wse_publishers *self = *publishers_r = WSE_NEW(wse_publishers);
	*self = (wse_publishers){
		.stage = stage,
		.board = stage->cluster ? wse_cluster_board(stage->cluster) : NULL,
		.most = (size_t)wse_setting_number(stage->settings, "limits", "publishers"),
		.review_task = { .run = review, .arg = self },
		.review_timer = { .run = review, .arg = self },
	};
	pthread_mutex_init(&self->lock, NULL);
	if (self->board)
		WSE_TRY(follow_board(self, err));
	else
		wse_enrolments_load(stage->pool, restore, self);
	wse_loop_post(stage->loop, &self->review_task);
	return WSE_OK;
}

void wse_publishers_free(wse_publishers **publishers)
{
	wse_publishers *self = *publishers;
	if (self->board) {
		wse_board_unlisten(self->board, hear_sign_of_life, self);
		wse_board_unwatch(self->board, hear_mark, self);
	}
	wse_loop_revoke(self->stage->loop, &self->review_task);
	wse_timer_cancel(self->stage->loop, &self->review_timer);
	publisher *each = self->all;
	HASH_CLEAR(hh, self->all);
	for (publisher *next = NULL; each; each = next) {
		next = each->hh.next;
		release(each);
	}
	pthread_mutex_destroy(&self->lock);
	free(self);
	*publishers = NULL;
}

/* A namesake will give way; else, at the limit, the one that has been silent the longest does. */
static wse_status make_room(wse_publishers *self, const wse_enrolment *newcomer, wse_error *err)
{
	publisher *stalest = NULL;
	for (publisher *each = self->all; each; each = each->hh.next) {
		if (each->is_silent && (!stalest || each->last_heard < stalest->last_heard))
			stalest = each;
	}
	if (HASH_COUNT(self->all) < self->most || find_namesake(self, newcomer))
		return WSE_OK;
	if (!stalest)
		return wse_fail(err, WSE_FULL,
		                "%zu publishers are registered already (limits.publishers)",
		                self->most);
	dismiss(self, stalest, DISPLACED);
	return WSE_OK;
}

/* A pool that has failed meanwhile holds the marks and stores them later. Other nodes need them. */
static wse_status settle(const wse_publishers *self, wse_error *err)
{
	wse_status status = wse_pool_flush(self->stage->pool, err);
	if (!self->board)
		return WSE_OK;
	return status == WSE_OK ? wse_board_sync(self->board, err) : status;
}

wse_status wse_publishers_add(wse_publishers *self, const wse_announcement *who, wse_uuid *id_r,
                              wse_error *err)
{
	/* This keeps announcements from piling up behind a pool that takes nothing. */
	WSE_TRY(wse_pool_check_health(self->stage->pool, err));
	wse_enrolment enrolment;
	WSE_TRY(wse_enrolment_make(who, &enrolment, err));
	*id_r = enrolment.id;
	pthread_mutex_lock(&self->lock);
	wse_status status = make_room(self, &enrolment, err);
	if (status == WSE_OK)
		wse_enrolment_store(&enrolment, self->stage->pool);
	if (status == WSE_OK && !self->board)
		admit(self, &enrolment);
	else
		wse_enrolment_free(&enrolment);
	pthread_mutex_unlock(&self->lock);
	return status == WSE_OK ? settle(self, err) : status;
}

/* Returns with the lock held if it succeeds. One that registered elsewhere may be news here. */
static wse_status find_and_lock(wse_publishers *self, const char *source, const char *id,
                                publisher **found_r, wse_error *err)
{
	for (bool may_be_news = self->board != NULL;; may_be_news = false) {
		pthread_mutex_lock(&self->lock);
		*found_r = find_id(self, id);
		if (*found_r && wse_same((*found_r)->is.source, source))
			return WSE_OK;
		pthread_mutex_unlock(&self->lock);
		if (!may_be_news)
			break;
		WSE_TRY(wse_board_sync(self->board, err));
	}
	wse_fail(err, WSE_NOT_FOUND, "source \"%s\" has no publisher with that id; register again",
	         source);
	return WSE_NOT_FOUND;
}

wse_status wse_publishers_remove(wse_publishers *self, const char *source, const char *id,
                                 wse_error *err)
{
	publisher *one = NULL;
	WSE_TRY(find_and_lock(self, source, id, &one, err));
	dismiss(self, one, LEFT);
	pthread_mutex_unlock(&self->lock);
	return settle(self, err);
}

void wse_publishers_remove_all(wse_publishers *self, const char *source)
{
	pthread_mutex_lock(&self->lock);
	for (const publisher *each = self->all; each; each = each->hh.next) {
		if (wse_same(each->is.source, source))
			wse_enrolment_erase(&each->is, self->stage->pool);
	}
	pthread_mutex_unlock(&self->lock);
}

wse_status wse_publishers_hear(wse_publishers *self, const char *source, const char *id,
                               const char *subject, wse_error *err)
{
	publisher *one = NULL;
	WSE_TRY(find_and_lock(self, source, id, &one, err));
	bool is_news = self->board && wse_now() - one->last_passed_on >= PASS_ON_INTERVAL;
	if (is_news)
		one->last_passed_on = wse_now();
	note_life(self, one);
	wse_status status = WSE_OK;
	if (subject && !wse_enrolment_covers(&one->is, subject))
		status = wse_fail(err, WSE_INVALID,
		                  "publisher \"%s\" did not register the subject \"%s\"",
		                  one->is.name, subject);
	pthread_mutex_unlock(&self->lock);
	if (is_news)
		wse_board_send(self->board, SIGNS_OF_LIFE, wse_span_of(id), &(wse_error){ 0 });
	return status;
}

void wse_publishers_announce_all(wse_publishers *self)
{
	pthread_mutex_lock(&self->lock);
	for (const publisher *each = self->all; each; each = each->hh.next) {
		wse_announcement news = describe(each);
		wse_announce(self->stage->announcer, &news);
	}
	wse_announcer_sweep(self->stage->announcer, LEFT);
	pthread_mutex_unlock(&self->lock);
}

void wse_publishers_each(wse_publishers *self, const char *source,
                         void (*visit)(const wse_announcement *publisher, void *arg), void *arg)
{
	pthread_mutex_lock(&self->lock);
	for (const publisher *each = self->all; each; each = each->hh.next) {
		wse_announcement about = describe(each);
		if (wse_same(about.source, source))
			visit(&about, arg);
	}
	pthread_mutex_unlock(&self->lock);
}

/* The first that is silent, or that is not, among those that have such subjects. */
static const publisher *find_concerned(const wse_publishers *self, const char *source,
                                       const char *pattern, bool is_silent)
{
	const publisher *each = self->all;
	while (each && !(each->is_silent == is_silent && wse_same(each->is.source, source) &&
	                 wse_enrolment_concerns(&each->is, pattern)))
		each = each->hh.next;
	return each;
}

wse_status wse_publishers_check(wse_publishers *self, const char *source, const char *pattern,
                                wse_error *err)
{
	wse_status status = WSE_OK;
	pthread_mutex_lock(&self->lock);
	const publisher *silent = find_concerned(self, source, pattern, true);
	if (silent && !find_concerned(self, source, pattern, false))
		status = wse_fail(err, WSE_UNAVAILABLE, "publisher \"%s\" is unavailable: " SILENT,
		                  silent->is.name);
	pthread_mutex_unlock(&self->lock);
	return status;
}
