/* Watches the folders that some patterns lead through, and publishes the changes that match. */
#ifndef FILES_WATCHER_H
#define FILES_WATCHER_H

#include <wse/plugin.h>

#include "folder.h"
#include "patterns.h"

typedef struct {
	wse_plugin *plugin;
	const char *root;
	pattern *wanted;
	folder_tree tree;
	wse_batch *batch; /* while changes are being read */
} watcher;

/* Returns NULL, or why the pattern cannot be watched. Either way, watcher_remove undoes it. */
const char *watcher_add(watcher *self, const char *text);
/* Drops the watches that no other pattern needs. */
void watcher_remove(watcher *self, const char *text);
/* A wse_handler, for when the tree's inotify is readable. */
void watcher_read(wse_plugin *plugin, void *self);

#endif
