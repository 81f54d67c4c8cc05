/*
 * Publishers outside the daemon that have registered, and whether each is alive. Registrations are
 * kept in the pool, and outlast a restart. From any thread.
 */
#ifndef WSE_HOST_PUBLISHERS_H
#define WSE_HOST_PUBLISHERS_H

#include "base/clock.h"
#include "base/uuid.h"
#include "core/source.h"
#include "host/announcer.h"

#define WSE_HEARTBEAT_INTERVAL WSE_SECONDS(5)

typedef struct wse_publishers wse_publishers;

/* All borrowed. */
typedef struct {
	const wse_settings *settings;
	const wse_catalog *catalog;
	wse_pool *pool;
	wse_loop *loop;
	wse_announcer *announcer;
} wse_publishers_parts;

void wse_publishers_declare(wse_settings *settings);
wse_publishers *wse_publishers_new(const wse_publishers_parts *parts);
/* Once the loop has stopped, and before that is freed. */
void wse_publishers_free(wse_publishers **publishers);

/*
 * Takes the source, the patterns, and the name, which is the id if NULL, from `who`. It replaces
 * one of that name. WSE_INVALID, WSE_TOO_LARGE; WSE_FULL if there are too many that are alive.
 */
wse_status wse_publishers_add(wse_publishers *self, const wse_announcement *who, wse_uuid *id_r,
                              wse_error *err);
/* These fail with WSE_NOT_FOUND unless the source has a publisher with that id. */
wse_status wse_publishers_remove(wse_publishers *self, const char *source, const char *id,
                                 wse_error *err);
/* A sign of life. WSE_INVALID if `subject`, which is NULL for a heartbeat, is not one of its own.
 */
wse_status wse_publishers_hear(wse_publishers *self, const char *source, const char *id,
                               const char *subject, wse_error *err);

/* Visits the source's publishers, oldest first, under a lock. */
void wse_publishers_each(wse_publishers *self, const char *source,
                         void (*visit)(const wse_announcement *publisher, void *arg), void *arg);
/* WSE_UNAVAILABLE if publishers have registered for such subjects, and none of them is alive. */
wse_status wse_publishers_check(wse_publishers *self, const char *source, const char *pattern,
                                wse_error *err);

#endif
