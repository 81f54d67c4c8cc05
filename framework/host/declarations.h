/*
 * The sources of a cluster. Each node declares those that it has a section for on the board, and
 * every node's catalog follows. Where declarations differ the latest holds, except that a reader
 * must be admitted by them all. From any thread.
 */
#ifndef WSE_HOST_DECLARATIONS_H
#define WSE_HOST_DECLARATIONS_H

#include "host/instance.h"

typedef struct wse_declarations wse_declarations;

/* Declares the instances' sources, in the place of nodes that are gone. Free it after a failure. */
wse_status wse_declarations_new(const wse_stage *stage, wse_catalog *catalog,
                                const wse_plugin *instances, wse_declarations **declarations_r,
                                wse_error *err);
/* Accepts NULL. */
void wse_declarations_free(wse_declarations **declarations);
/* Logs disagreements once, and declares again what was removed while this node seemed gone. */
void wse_declarations_review(wse_declarations *self);
/* WSE_CONFLICT while a living node declares it. */
wse_status wse_declarations_retire(wse_declarations *self, const char *source, wse_error *err);

#endif
