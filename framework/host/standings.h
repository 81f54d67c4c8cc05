/*
 * How each source stands in a cluster: the node that runs its plugin reports that in a mark, and
 * every node, that one included, tells what the mark says. From any thread.
 */
#ifndef WSE_HOST_STANDINGS_H
#define WSE_HOST_STANDINGS_H

#include "host/instance.h"

typedef struct wse_standings wse_standings;

/* Posts the stage's review at each change. */
wse_standings *wse_standings_new(const wse_stage *stage);
void wse_standings_free(wse_standings **standings);

/* For an instance that runs here. It writes only what the board does not have. */
void wse_standings_report(wse_standings *self, wse_plugin *instance);
void wse_standings_erase(wse_standings *self, const char *source);

/* WSE_UNAVAILABLE, as its plugin reports; WSE_NOT_FOUND if no living node has reported. */
wse_status wse_standings_check(wse_standings *self, const char *source, wse_error *err);
unsigned long wse_standings_complaints(wse_standings *self, const char *source);
/* As last reported, even by a node that is gone. */
bool wse_standings_takes_no_queries(wse_standings *self, const char *source);
void wse_standings_add_via(wse_standings *self, const char *source, wse_text *out);
/* Announces the source's state. That its node is gone is news only if no other soon takes over. */
void wse_standings_announce(wse_standings *self, const char *source);

#endif
