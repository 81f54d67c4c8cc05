/* What a publisher registered: checked, copied, and stored as a mark in the pool. */
#ifndef WSE_HOST_REGISTRATION_H
#define WSE_HOST_REGISTRATION_H

#include "base/uuid.h"
#include "host/announcer.h"

typedef struct {
	wse_uuid id;
	char *source;
	char *name;
	char **patterns; /* at least one */
	size_t pattern_count;
} wse_registration;

/* With a new id, which is also its name if it has none. With no patterns, it has every subject. */
wse_status wse_registration_make(const wse_announcement *who, wse_registration *registration_r,
                                 wse_error *err);
void wse_registration_free(wse_registration *registration);

/* Neither waits for the commit. */
void wse_registration_store(const wse_registration *registration, wse_pool *pool);
void wse_registration_erase(const wse_registration *registration, wse_pool *pool);
/* `take` takes each. A failure is logged. */
void wse_registrations_load(wse_pool *pool, void (*take)(wse_registration *registration, void *arg),
                            void *arg);

/* Does one of its patterns match the subject? */
bool wse_registration_covers(const wse_registration *registration, const char *subject);
/* Does one of its patterns match this pattern, or this one of them? */
bool wse_registration_concerns(const wse_registration *registration, const char *pattern);

#endif
