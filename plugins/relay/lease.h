/* Renews the subscription in use, and ends the ones before it, beside the pulling. */
#ifndef RELAY_LEASE_H
#define RELAY_LEASE_H

#include "exchange.h"

/* Its owner sets up the channel, and zeroes the rest. */
typedef struct {
	channel channel;
	char *held;       /* the subscription's addressee; NULL if there is none */
	int64_t interval; /* ms between renewals */
	bool renewal_is_due;
	struct leftover *leftovers;
} lease;

/* Takes the addressee, and ends the subscription held before. `grant` holds its wse:Expires. */
void lease_hold(lease *self, char *addressee, xmlNode *grant);
/* Ends the subscription. If upstream cannot be told, it runs out by itself. */
void lease_end(lease *self);
/* Leaves the subscription as it is. */
void lease_free(lease *self);

#endif
