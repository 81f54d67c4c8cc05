/*
 * Keeps a view of a bucket current. It reads the feed, in which a gap shows by the sequences, and
 * fills gaps from the leader. It uses no consumer, which would have to be made and placed again
 * after every fault: it works as soon as the bucket does.
 */
#ifndef WSE_REPOSITORY_NATS_MIRROR_H
#define WSE_REPOSITORY_NATS_MIRROR_H

#include "repository/nats/view.h"

typedef struct wse_mirror wse_mirror;

typedef enum {
	/* Holds the values. It is written all the time, so it tells whether JetStream answers. */
	WSE_MIRROR_BOARD,
	/* Holds only the keys. */
	WSE_MIRROR_SUBSCRIPTIONS,
} wse_mirror_kind;

/* The view is whole when this returns. */
wse_status wse_mirror_open(const char *location, wse_mirror_kind kind, wse_mirror **mirror_r,
                           wse_error *err);
void wse_mirror_close(wse_mirror **mirror);

const wse_bucket *wse_mirror_bucket(const wse_mirror *mirror);
wse_view *wse_mirror_view(wse_mirror *mirror);
/* Waits until the view has every change that was acknowledged, to any node, by now. */
wse_status wse_mirror_sync(wse_mirror *mirror, wse_error *err);
/* As the board's. */
wse_status wse_mirror_create(wse_mirror *mirror, const char *key, wse_span value, wse_error *err);

#endif
