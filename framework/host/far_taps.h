/*
 * A tap is in no repository, so in a cluster a mark stands for its demand, and every other node
 * holds that demand for as long as the mark is there. From any thread.
 */
#ifndef WSE_HOST_FAR_TAPS_H
#define WSE_HOST_FAR_TAPS_H

#include "host/stage.h"

typedef struct wse_far_taps wse_far_taps;

wse_far_taps *wse_far_taps_new(const wse_stage *stage);
void wse_far_taps_free(wse_far_taps **taps);

/* For this node's taps, by the ids of their subscriptions. */
void wse_far_taps_add(wse_far_taps *self, const char *id, const wse_scope *scope);
void wse_far_taps_remove(wse_far_taps *self, const char *id);

/* Stores this node's again, if it seemed gone. With `tidy`, removes those of nodes that are. */
void wse_far_taps_review(wse_far_taps *self, bool tidy);

#endif
