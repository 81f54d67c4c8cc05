/* A plugin's subscriptions to other sources. For the loop's thread. */
#ifndef WSE_HOST_TAPS_H
#define WSE_HOST_TAPS_H

#include <wse/plugin.h>

/* Ends them all. */
void wse_taps_end(wse_plugin *self);

#endif
