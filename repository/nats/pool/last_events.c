#include "repository/nats/pool/last_events.h"

#include <string.h>
#include <utlist.h>

#include "base/memory.h"

size_t wse_last_events_place(const wse_last_events *table, const char *subject)
{
	size_t low = 0;
	for (size_t high = table->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (strcmp(table->by_subject[middle]->retained.subject, subject) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_older(const wse_pool_retained *one, const wse_pool_retained *other)
{
	return one->record != other->record ? one->record < other->record
	                                    : one->index < other->index;
}

/* Doubles an array whenever its count reaches a power of two. */
static void *with_room(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : wse_resize(array, WSE_MAX(2 * count, 1), size);
}

static void outdate(wse_last_events *table, uint64_t copy)
{
	if (!copy)
		return;
	table->outdated = with_room(table->outdated, table->outdated_count, sizeof(copy));
	table->outdated[table->outdated_count++] = copy;
}

/* Records come in order, and copies are old, so it is seldom far from one end. */
static void link_by_age(wse_last_events *table, wse_last_event *event)
{
	wse_last_event *later = table->by_age;
	if (later && is_older(&later->prev->retained, &event->retained))
		later = NULL;
	while (later && is_older(&later->retained, &event->retained))
		later = later->next;
	DL_PREPEND_ELEM(table->by_age, later, event);
}

static wse_last_event *add(wse_last_events *table, const wse_pool_retained *retained, uint64_t copy)
{
	size_t subject_size = strlen(retained->subject) + 1;
	wse_last_event *event = wse_alloc(sizeof(*event) + subject_size + retained->event.size);
	char *room = (char *)(event + 1);
	memcpy(mempcpy(room, retained->subject, subject_size), retained->event.data,
	       retained->event.size);
	event->retained = *retained;
	event->retained.subject = room;
	event->retained.event.data = room + subject_size;
	event->copy = copy;
	link_by_age(table, event);
	return event;
}

static void drop(wse_last_events *table, wse_last_event *event)
{
	outdate(table, event->copy);
	DL_DELETE(table->by_age, event);
	free(event);
}

static void forget_oldest(wse_last_events *table)
{
	size_t place = wse_last_events_place(table, table->by_age->retained.subject);
	drop(table, table->by_age);
	memmove((void *)(table->by_subject + place), (void *)(table->by_subject + place + 1),
	        (--table->count - place) * sizeof(void *));
	table->has_forgotten = true;
}

static void insert(wse_last_events *table, size_t place, wse_last_event *event)
{
	table->by_subject = with_room((void *)table->by_subject, table->count, sizeof(void *));
	memmove((void *)(table->by_subject + place + 1), (void *)(table->by_subject + place),
	        (table->count++ - place) * sizeof(void *));
	table->by_subject[place] = event;
	if (table->count > table->max_count)
		forget_oldest(table);
}

void wse_last_events_show(wse_last_events *table, const wse_pool_retained *retained, uint64_t copy)
{
	size_t place = wse_last_events_place(table, retained->subject);
	wse_last_event *known = place < table->count ? table->by_subject[place] : NULL;
	if (!known || strcmp(known->retained.subject, retained->subject) != 0) {
		insert(table, place, add(table, retained, copy));
	} else if (is_older(&known->retained, retained)) {
		drop(table, known);
		table->by_subject[place] = add(table, retained, copy);
	} else if (!known->copy && !is_older(retained, &known->retained)) {
		known->copy = copy;
	} else {
		outdate(table, copy); /* of two copies of one event, every node spares the first */
	}
}

void wse_last_events_free(wse_last_events *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->by_subject[i]);
	free((void *)table->by_subject);
	free(table->outdated);
}
