/* Turning what upstream sends into local events. */
#ifndef RELAY_ITEMS_H
#define RELAY_ITEMS_H

#include <libxml/tree.h>
#include <wse/plugin.h>

/* Adds a PullResponse's items, and counts them. `dropped` is upstream's total of what it lost. */
size_t items_add(wse_plugin *plugin, wse_batch *batch, xmlNode *response, long long *dropped);
/* Logs that events are missing, and adds a Gap event that says so. */
void items_add_gap(wse_plugin *plugin, wse_batch *batch, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
