/* A pump: pulls a feed on a loop, and hands its events to code in this process. */
#ifndef WSE_DELIVERY_PUMP_H
#define WSE_DELIVERY_PUMP_H

#include "base/loop.h"
#include "delivery/feed.h"

typedef struct wse_pump wse_pump;

typedef struct {
	/* The events are valid during the call. Unless it returns true, they come again later. */
	bool (*take)(const wse_event *events, size_t count, void *arg);
	/* The subscription has ended. It may be NULL, and may free the pump. */
	wse_callback *ended;
	void *arg;
	bool wants_notices; /* of loss, each as a Dropped event that holds the total so far */
} wse_consumer;

/* For the loop's thread, both. The feed is one that is pulled. */
wse_pump *wse_pump_new(wse_loop *loop, wse_feed *feed, const wse_consumer *consumer);
/* Also from within `take`, whose result still counts. */
void wse_pump_free(wse_pump **pump);

#endif
