#ifndef WSE_DELIVERY_PUSH_H
#define WSE_DELIVERY_PUSH_H

#include "delivery/feed.h"

/* Has a sender look at the feed. The notifier's lock is held. */
void wse_push_nudge(wse_feed *feed);

#endif
