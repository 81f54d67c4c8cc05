#include "manager/endings.h"

#include "base/clock.h"
#include "base/memory.h"

#define REMEMBERED 1000

struct memory {
	wse_uuid id;
	wse_end_cause cause;
	int64_t time;
	char *owner;
	char *reason;
};

struct wse_endings {
	size_t total;
	struct memory ring[REMEMBERED];
};

wse_endings *wse_endings_new(void)
{
	return WSE_NEW(wse_endings);
}

void wse_endings_free(wse_endings **endings_p)
{
	wse_endings *endings = *endings_p;
	for (size_t i = 0; endings && i < WSE_MIN(endings->total, REMEMBERED); i++) {
		free(endings->ring[i].owner);
		free(endings->ring[i].reason);
	}
	free(endings);
	*endings_p = NULL;
}

void wse_endings_add(wse_endings *endings, const wse_origin *origin, wse_end_cause cause,
                     const char *reason)
{
	struct memory *memory = &endings->ring[endings->total++ % REMEMBERED];
	memory->id = origin->id;
	memory->cause = cause;
	memory->time = wse_wall();
	wse_replace(&memory->owner, origin->owner);
	wse_replace(&memory->reason, reason);
}

bool wse_endings_find(const wse_endings *endings, const wse_uuid *id, const wse_caller *caller,
                      wse_ending *ending_r)
{
	for (size_t age = 1; age <= WSE_MIN(endings->total, REMEMBERED); age++) {
		const struct memory *memory = &endings->ring[(endings->total - age) % REMEMBERED];
		if (!wse_same(memory->id.text, id->text))
			continue;
		*ending_r = (wse_ending){ .cause = memory->cause, .time = memory->time };
		wse_copy_cut(ending_r->reason, sizeof(ending_r->reason), memory->reason);
		return wse_owner_obeys(memory->owner, caller);
	}
	return false;
}
