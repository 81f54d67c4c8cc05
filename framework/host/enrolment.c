#include "host/enrolment.h"

#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "core/filter/subject.h"

#define LONGEST_NAME 128
#define MOST_PATTERNS 100

/* The name is one level of the subject of its SourceState events. */
static wse_status check_name(const char *name, wse_error *err)
{
	if (*name && strlen(name) <= LONGEST_NAME && !strpbrk(name, "/*?") &&
	    wse_subject_check(name, err) == WSE_OK)
		return WSE_OK;
	return wse_fail(err, WSE_INVALID,
	                "a publisher's name has 1 to %d bytes, and no / * ? or control character",
	                LONGEST_NAME);
}

static wse_status check(const wse_announcement *who, wse_error *err)
{
	if (who->pattern_count > MOST_PATTERNS)
		return wse_fail(err, WSE_TOO_LARGE, "a publisher may give %d patterns, and not %zu",
		                MOST_PATTERNS, who->pattern_count);
	for (size_t i = 0; i < who->pattern_count; i++)
		WSE_TRY(wse_pattern_check(who->patterns[i], err));
	return who->publisher ? check_name(who->publisher, err) : WSE_OK;
}

static void add_pattern(wse_enrolment *self, const char *pattern)
{
	self->patterns =
		wse_resize((void *)self->patterns, self->pattern_count + 1, sizeof(char *));
	self->patterns[self->pattern_count++] = wse_strdup(pattern);
}

/* A mark that a shared pool cannot take would hold up all that this node writes after it. */
static wse_status check_size(const wse_announcement *who, wse_record_limit limit, wse_error *err)
{
	size_t size = 0;
	for (size_t i = 0; i < who->pattern_count; i++)
		size += strlen(who->patterns[i]) + 1;
	if (limit.size && size > limit.size)
		return wse_fail(
			err, WSE_TOO_LARGE,
			"these patterns take %zu bytes, and a cluster takes %zu at once (%s)", size,
			limit.size, limit.name);
	return WSE_OK;
}

wse_status wse_enrolment_make(const wse_announcement *who, const wse_pool *pool,
                              wse_enrolment *enrolment_r, wse_error *err)
{
	WSE_TRY(check(who, err));
	WSE_TRY(check_size(who, wse_pool_record_limit(pool), err));
	wse_uuid id = wse_uuid_new();
	*enrolment_r = (wse_enrolment){
		.id = id,
		.source = wse_strdup(who->source),
		.name = wse_strdup(who->publisher ? who->publisher : id.text),
	};
	for (size_t i = 0; i < who->pattern_count; i++)
		add_pattern(enrolment_r, who->patterns[i]);
	if (!who->pattern_count)
		add_pattern(enrolment_r, WSE_EVERY_SUBJECT);
	return WSE_OK;
}

void wse_enrolment_free(wse_enrolment *enrolment)
{
	for (size_t i = 0; i < enrolment->pattern_count; i++)
		free(enrolment->patterns[i]);
	free((void *)enrolment->patterns);
	free(enrolment->name);
	free(enrolment->source);
	*enrolment = (wse_enrolment){ 0 };
}

static void set_mark(const wse_enrolment *self, wse_pool *pool, const char *value)
{
	char *key = wse_strf(WSE_ENROLMENT_MARKS "%s", self->id.text);
	wse_pool_save_mark(pool, key, value);
	free(key);
}

void wse_enrolment_store(const wse_enrolment *enrolment, wse_pool *pool)
{
	wse_text value = { 0 };
	wse_text_addf(&value, "%s\n%s", enrolment->source, enrolment->name);
	for (size_t i = 0; i < enrolment->pattern_count; i++)
		wse_text_addf(&value, "\n%s", enrolment->patterns[i]);
	set_mark(enrolment, pool, value.data);
	wse_text_free(&value);
}

void wse_enrolment_erase(const wse_enrolment *enrolment, wse_pool *pool)
{
	set_mark(enrolment, pool, NULL);
}

bool wse_enrolment_read(const char *id, const char *mark, wse_enrolment *enrolment_r)
{
	char *lines = wse_strdup(mark);
	char *rest = lines;
	*enrolment_r = (wse_enrolment){ .source = wse_strdup(strsep(&rest, "\n")) };
	enrolment_r->name = wse_strdup(strsep(&rest, "\n"));
	while (rest)
		add_pattern(enrolment_r, strsep(&rest, "\n"));
	free(lines);
	if (enrolment_r->pattern_count && wse_uuid_parse(wse_span_of(id), &enrolment_r->id))
		return true;
	wse_enrolment_free(enrolment_r);
	return false;
}

struct loading {
	void (*take)(wse_enrolment *enrolment, void *arg);
	void *arg;
};

static void load(const char *key, const char *value, void *arg)
{
	const struct loading *loading = arg;
	wse_enrolment self;
	if (wse_enrolment_read(key + strlen(WSE_ENROLMENT_MARKS), value, &self))
		loading->take(&self, loading->arg);
}

void wse_enrolments_load(wse_pool *pool, void (*take)(wse_enrolment *enrolment, void *arg),
                         void *arg)
{
	wse_error err;
	if (wse_pool_each_mark(pool, WSE_ENROLMENT_MARKS, load, &(struct loading){ take, arg },
	                       &err) != WSE_OK)
		wse_log_line(WSE_WARNING, "cannot read the registered publishers: %s", err.text);
}

bool wse_enrolment_covers(const wse_enrolment *enrolment, const char *subject)
{
	for (size_t i = 0; i < enrolment->pattern_count; i++) {
		if (wse_pattern_matches(enrolment->patterns[i], subject))
			return true;
	}
	return false;
}

bool wse_enrolment_concerns(const wse_enrolment *enrolment, const char *pattern)
{
	for (size_t i = 0; i < enrolment->pattern_count; i++) {
		if (wse_pattern_matches(pattern, enrolment->patterns[i]))
			return true;
	}
	return wse_enrolment_covers(enrolment, pattern);
}
