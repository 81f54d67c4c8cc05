#include "base/timers.h"

#include "base/memory.h"

static void put(wse_timers *timers, size_t slot, wse_timer *timer)
{
	timers->heap[slot] = timer;
	timer->slot = slot;
}

/* Moves the hole at `slot` up or down to where the timer belongs. */
static void place(wse_timers *timers, size_t slot, wse_timer *timer)
{
	wse_timer **heap = timers->heap;
	for (; slot > 1 && heap[slot / 2]->deadline > timer->deadline; slot /= 2)
		put(timers, slot, heap[slot / 2]);
	for (size_t child = 2 * slot; child <= timers->count; slot = child, child *= 2) {
		if (child < timers->count && heap[child + 1]->deadline < heap[child]->deadline)
			child++;
		if (heap[child]->deadline >= timer->deadline)
			break;
		put(timers, slot, heap[child]);
	}
	put(timers, slot, timer);
}

void wse_timers_add(wse_timers *timers, wse_timer *timer)
{
	if (++timers->count >= timers->capacity) {
		timers->capacity = 2 * timers->count;
		timers->heap = wse_resize(timers->heap, timers->capacity, sizeof(wse_timer *));
	}
	place(timers, timers->count, timer);
}

void wse_timers_remove(wse_timers *timers, wse_timer *timer)
{
	WSE_ASSERT(timer->slot <= timers->count && timers->heap[timer->slot] == timer);
	wse_timer *last = timers->heap[timers->count--];
	if (last != timer)
		place(timers, timer->slot, last);
	timer->slot = 0;
}

wse_timer *wse_timers_earliest(const wse_timers *timers)
{
	return timers->count ? timers->heap[1] : NULL;
}

void wse_timers_free(wse_timers *timers)
{
	free(timers->heap);
	*timers = (wse_timers){ 0 };
}
