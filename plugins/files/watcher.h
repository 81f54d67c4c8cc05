/* Watches the folders that some patterns lead through, and publishes the changes that match. */
#ifndef FILES_WATCHER_H
#define FILES_WATCHER_H

#include "walk.h"

/* Returns NULL, or why the pattern cannot be watched. */
const char *watcher_add(watcher *self, const char *text, uint64_t request);
/* Undoes all that was added for the request. */
void watcher_reject(watcher *self, uint64_t request, const char *target, const char *flaw);
/* Accepts the other requests once their folders are watched: at once, unless those are many. */
void watcher_settle(watcher *self);
/* Drops the watches that no other pattern needs. */
void watcher_remove(watcher *self, const char *text);
/* A wse_handler, for when the tree's inotify is readable. */
void watcher_read(wse_plugin *plugin, void *self);

#endif
