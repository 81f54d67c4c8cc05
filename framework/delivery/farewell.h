#ifndef WSE_DELIVERY_FAREWELL_H
#define WSE_DELIVERY_FAREWELL_H

#include "delivery/notifier.h"

/* Tells the subscription's EndTo, if it has one, that it has ended. It returns at once. */
void wse_farewell_send(wse_notifier *notifier, wse_subscription *subscription, wse_end_cause cause,
                       const char *reason);

#endif
