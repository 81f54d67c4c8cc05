#include "host/publishers.h"

#include <pthread.h>
#include <uthash.h>

#include "base/log.h"
#include "base/memory.h"
#include "host/enrolment.h"

#define LONGEST_SILENCE (2 * WSE_HEARTBEAT_INTERVAL)
#define SILENT "it has missed 2 heartbeats"

typedef struct {
	wse_enrolment is;
	int64_t last_heard;
	bool is_silent;
	UT_hash_handle hh;
} publisher;

struct wse_publishers {
	wse_publishers_parts parts;
	size_t most;
	wse_task review_task;
	wse_timer review_timer;
	pthread_mutex_t lock;
	publisher *all; /* guarded by .lock */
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
	if (wse_announce(self->parts.announcer, &news))
		wse_log_line(is_silent ? WSE_WARNING : WSE_INFO, "source %s: publisher %s is %s",
		             news.source, news.publisher,
		             is_silent ? "unavailable: " SILENT : "available");
	if (!is_silent)
		wse_loop_post(self->parts.loop, &self->review_task);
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
		wse_timer_set(self->parts.loop, &self->review_timer, next);
}

/* Takes the enrolment. */
static publisher *enter(wse_publishers *self, const wse_enrolment *enrolment)
{
	publisher *one = WSE_NEW(publisher);
	*one = (publisher){ .is = *enrolment, .last_heard = wse_now() };
	HASH_ADD_STR(self->all, is.id.text, one);
	return one;
}

static void release(publisher *one)
{
	wse_enrolment_free(&one->is);
	free(one);
}

/* With no `cause`, another takes its name, so nothing is announced. */
static void dismiss(wse_publishers *self, publisher *one, const char *cause)
{
	wse_announcement news = describe(one);
	news.state = WSE_STATE_GONE;
	news.cause = cause;
	if (cause)
		wse_announce(self->parts.announcer, &news);
	wse_enrolment_erase(&one->is, self->parts.pool);
	HASH_DEL(self->all, one);
	release(one);
}

/* One that was alive has its full time again: it could not reach us while we were down. */
static void restore(wse_enrolment *enrolment, void *arg)
{
	wse_publishers *self = arg;
	publisher *one = enter(self, enrolment);
	wse_announcement about = describe(one);
	one->is_silent =
		wse_announced_state(self->parts.announcer, &about) == WSE_STATE_UNAVAILABLE;
	wse_source *source = NULL;
	wse_error err;
	if (wse_catalog_find(self->parts.catalog, NULL, about.source, &source, &err) != WSE_OK)
		dismiss(self, one, "its source is no longer configured");
}

wse_publishers *wse_publishers_new(const wse_publishers_parts *parts)
{
	wse_publishers *self = WSE_NEW(wse_publishers);
	*self = (wse_publishers){
		.parts = *parts,
		.most = (size_t)wse_setting_number(parts->settings, "limits", "publishers"),
		.review_task = { .run = review, .arg = self },
		.review_timer = { .run = review, .arg = self },
	};
	pthread_mutex_init(&self->lock, NULL);
	wse_enrolments_load(parts->pool, restore, self);
	wse_loop_post(parts->loop, &self->review_task);
	return self;
}

void wse_publishers_free(wse_publishers **publishers)
{
	wse_publishers *self = *publishers;
	wse_loop_revoke(self->parts.loop, &self->review_task);
	wse_timer_cancel(self->parts.loop, &self->review_timer);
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

/* A namesake gives way; else, at the limit, the one that has been silent the longest. */
static wse_status make_room(wse_publishers *self, const wse_enrolment *newcomer, wse_error *err)
{
	publisher *stalest = NULL;
	for (publisher *each = self->all; each; each = each->hh.next) {
		if (wse_same(each->is.name, newcomer->name) &&
		    wse_same(each->is.source, newcomer->source)) {
			dismiss(self, each, NULL);
			return WSE_OK;
		}
		if (each->is_silent && (!stalest || each->last_heard < stalest->last_heard))
			stalest = each;
	}
	if (HASH_COUNT(self->all) < self->most)
		return WSE_OK;
	if (!stalest)
		return wse_fail(err, WSE_FULL,
		                "%zu publishers are registered already (limits.publishers)",
		                self->most);
	dismiss(self, stalest, "it was silent, and another needed its place");
	return WSE_OK;
}

wse_status wse_publishers_add(wse_publishers *self, const wse_announcement *who, wse_uuid *id_r,
                              wse_error *err)
{
	/* This keeps announcements from piling up behind a pool that takes nothing. */
	WSE_TRY(wse_pool_check_health(self->parts.pool, err));
	wse_enrolment enrolment;
	WSE_TRY(wse_enrolment_make(who, &enrolment, err));
	*id_r = enrolment.id;
	pthread_mutex_lock(&self->lock);
	wse_status status = make_room(self, &enrolment, err);
	if (status == WSE_OK) {
		wse_enrolment_store(&enrolment, self->parts.pool);
		set_silent(self, enter(self, &enrolment), false);
	} else {
		wse_enrolment_free(&enrolment);
	}
	pthread_mutex_unlock(&self->lock);
	/* A pool that has failed meanwhile holds the enrolment, and stores it later. */
	wse_pool_flush(self->parts.pool, &(wse_error){ 0 });
	return status;
}

static publisher *find(const wse_publishers *self, const char *source, const char *id,
                       wse_error *err)
{
	publisher *found = NULL;
	wse_uuid uuid;
	if (wse_uuid_parse(wse_span_of(id), &uuid))
		HASH_FIND_STR(self->all, uuid.text, found);
	if (found && wse_same(found->is.source, source))
		return found;
	wse_fail(err, WSE_NOT_FOUND, "source \"%s\" has no publisher with that id; register again",
	         source);
	return NULL;
}

wse_status wse_publishers_remove(wse_publishers *self, const char *source, const char *id,
                                 wse_error *err)
{
	pthread_mutex_lock(&self->lock);
	publisher *one = find(self, source, id, err);
	wse_status status = one ? WSE_OK : WSE_NOT_FOUND;
	if (one)
		dismiss(self, one, "it has left");
	pthread_mutex_unlock(&self->lock);
	wse_pool_flush(self->parts.pool, &(wse_error){ 0 });
	return status;
}

static wse_status hear(wse_publishers *self, publisher *one, const char *subject, wse_error *err)
{
	one->last_heard = wse_now();
	if (one->is_silent)
		set_silent(self, one, false);
	if (!subject || wse_enrolment_covers(&one->is, subject))
		return WSE_OK;
	return wse_fail(err, WSE_INVALID, "publisher \"%s\" did not register the subject \"%s\"",
	                one->is.name, subject);
}

wse_status wse_publishers_hear(wse_publishers *self, const char *source, const char *id,
                               const char *subject, wse_error *err)
{
	pthread_mutex_lock(&self->lock);
	publisher *one = find(self, source, id, err);
	wse_status status = one ? hear(self, one, subject, err) : WSE_NOT_FOUND;
	pthread_mutex_unlock(&self->lock);
	return status;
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
