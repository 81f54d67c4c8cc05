/* A loop's timers, in a heap by deadline. */
#ifndef WSE_BASE_TIMERS_H
#define WSE_BASE_TIMERS_H

#include "base/loop.h"

/* Starts as { 0 }. */
typedef struct {
	wse_timer **heap; /* from index 1, so that a timer's slot is 0 while it is not set */
	size_t count;
	size_t capacity;
} wse_timers;

void wse_timers_add(wse_timers *timers, wse_timer *timer);
void wse_timers_remove(wse_timers *timers, wse_timer *timer);
/* NULL if there is none. */
wse_timer *wse_timers_earliest(const wse_timers *timers);
void wse_timers_free(wse_timers *timers);

#endif
