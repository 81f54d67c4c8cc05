/* What a publisher registered: checked, copied, and stored as a mark in the pool. */
#ifndef WSE_HOST_ENROLMENT_H
#define WSE_HOST_ENROLMENT_H

#include "base/uuid.h"
#include "host/announcer.h"

/* The id follows. The value is lines: the source, the name, and each pattern. */
#define WSE_ENROLMENT_MARKS "publisher/"

typedef struct {
	wse_uuid id;
	char *source;
	char *name;
	char **patterns; /* at least one */
	size_t pattern_count;
} wse_enrolment;

/* With a new id, which is also its name if it has none. With no patterns, it has every subject. */
wse_status wse_enrolment_make(const wse_announcement *who, const wse_pool *pool,
                              wse_enrolment *enrolment_r, wse_error *err);
void wse_enrolment_free(wse_enrolment *enrolment);

/* Neither waits for the commit. */
void wse_enrolment_store(const wse_enrolment *enrolment, wse_pool *pool);
void wse_enrolment_erase(const wse_enrolment *enrolment, wse_pool *pool);
/* False if the mark is no enrolment. */
bool wse_enrolment_read(const char *id, const char *mark, wse_enrolment *enrolment_r);
/* `take` takes each. A failure is logged. */
void wse_enrolments_load(wse_pool *pool, void (*take)(wse_enrolment *enrolment, void *arg),
                         void *arg);

/* Does one of its patterns match the subject? */
bool wse_enrolment_covers(const wse_enrolment *enrolment, const char *subject);
/* Does one of its patterns match this pattern, or this one of them? */
bool wse_enrolment_concerns(const wse_enrolment *enrolment, const char *pattern);

#endif
