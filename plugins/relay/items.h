/* Turning what upstream sends into local events. */
#ifndef RELAY_ITEMS_H
#define RELAY_ITEMS_H

#include <libxml/tree.h>

#include "audience.h"

/* Adds a PullResponse's items, and counts them. `dropped` is upstream's total of what it lost. */
size_t items_add(const audience *local, wse_batch *batch, xmlNode *response, long long *dropped);

#endif
