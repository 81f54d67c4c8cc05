/* Before records are deleted, each feed that has not read them is told exactly what it loses. */
#include <utlist.h>

#include "base/clock.h"
#include "delivery/engine.h"

struct doomed {
	wse_record *record;
	wse_position end;
	const wse_hit *hit;
};

/* The verdicts are in the record's memo by now, so no filter runs under the lock. */
static uint64_t count_matches(const struct doomed *doomed, wse_position from, wse_position to)
{
	const wse_hit *hit = doomed->hit;
	from = WSE_MAX(from, hit->first);
	to = WSE_MIN(to, hit->last + 1);
	if (from == hit->first && to == hit->last + 1)
		return hit->tally.matched;

	uint64_t count = 0;
	for (wse_position at = from; at < to; at++) {
		wse_event event = wse_record_event(doomed->record, WSE_POSITION_INDEX(at));
		count += wse_hit_includes(hit, &event);
	}
	return count;
}

static void overtake(wse_feed *feed, const struct doomed *doomed)
{
	wse_progress *progress = &feed->progress;
	uint64_t lost = count_matches(doomed, progress->position, doomed->end);
	if (!lost)
		return;
	uint64_t spared =
		feed->claim ? count_matches(doomed, progress->position, feed->claim->to.position)
			    : 0;
	wse_feed_troubled(feed)->spared += spared;
	wse_feed_total_losses(feed, lost - spared);
	if (doomed->end > feed->joined_at)
		feed->passed += lost;
	else if (feed->trouble)
		feed->trouble->backlog -= WSE_MIN(feed->trouble->backlog, lost);
	progress->dropped += lost;
	progress->position = doomed->end;

	size_t last = WSE_POSITION_INDEX(doomed->hit->last);
	wse_replace(&wse_feed_troubled(feed)->lost_action,
	            wse_record_event(doomed->record, last).action);
	feed->saved_as_following = false;
	wse_cursors_touch(feed);
	wse_feed_log_retention(feed);
}

/* With `spare_unread` nobody loses anything, and it is false if somebody would have. */
static bool count_losses(wse_notifier *notifier, wse_record *record, bool spare_unread)
{
	struct doomed doomed = { record, WSE_POSITION(wse_record_number(record) + 1, 0), NULL };
	doomed.hit = wse_interests_match(notifier->interests, record, true);
	bool may_go = true;
	wse_engine_lock(notifier);
	for (; doomed.hit && may_go; doomed.hit = doomed.hit->next) {
		if (!doomed.hit->tally.matched)
			continue;
		wse_feed *feed = NULL;
		DL_FOREACH2(doomed.hit->interest->members, feed, member_next) {
			if (feed->caught_up || feed->ended)
				continue;
			if (spare_unread)
				may_go &= feed->progress.position > doomed.hit->last;
			else
				overtake(feed, &doomed);
		}
	}
	wse_engine_unlock(notifier);
	return may_go;
}

/* The start of the oldest record that some feed has yet to read. */
static wse_position oldest_unread(wse_notifier *notifier)
{
	wse_engine_lock(notifier);
	wse_position oldest = notifier->scanned;
	const wse_feed *feed = NULL;
	DL_FOREACH2(notifier->behind, feed, behind_next)
		oldest = WSE_MIN(oldest, feed->progress.position);
	wse_engine_unlock(notifier);
	return WSE_POSITION(WSE_POSITION_RECORD(oldest), 0);
}

/* Returns how far records may go: short of `to` if one is spared, or the pool cannot be read. */
static wse_position count_range(wse_notifier *notifier, wse_position from, wse_position to,
                                bool spare_unread)
{
	while (from < to) {
		wse_record *record = NULL;
		wse_error err;
		if (wse_pool_read(notifier->parts.pool, WSE_POSITION_RECORD(from), NULL, &record,
		                  &err) != WSE_OK)
			return from;
		wse_position next = record ? WSE_POSITION(wse_record_number(record) + 1, 0) : to;
		bool may_go = !record || next > to || count_losses(notifier, record, spare_unread);
		wse_record_unref(&record);
		if (!may_go)
			return from;
		from = next;
	}
	return to;
}

/* Raises the floor towards `goal`. True if unread events keep it from rising at all. */
static bool raise_floor(wse_notifier *notifier, wse_position goal, bool spare_unread)
{
	goal = WSE_MIN(goal, notifier->scanned);
	if (goal <= notifier->floor)
		return false;
	wse_position unread = WSE_MAX(oldest_unread(notifier), notifier->floor);
	wse_position to = count_range(notifier, unread, goal, spare_unread);
	if (to <= notifier->floor)
		return spare_unread;
	notifier->floor = to;
	wse_cursors_save(notifier, to);
	return false;
}

static void step_with_others(wse_notifier *notifier, const wse_excess *excess)
{
	wse_pool *pool = notifier->parts.pool;
	wse_floor_range floors = wse_floors_range(notifier->shards.floors);
	wse_position start = wse_pool_start(pool);
	notifier->floor = WSE_MAX(notifier->floor, start);
	bool pinned = raise_floor(notifier, WSE_MAX(excess->trim_to, floors.highest),
	                          excess->spare_unread);
	notifier->shards.unsaved |=
		wse_floors_take_set_back(notifier->shards.floors) & notifier->shards.held;
	if (pinned != notifier->shards.pinned || notifier->shards.unsaved) {
		notifier->shards.pinned = pinned;
		wse_cursors_save(notifier, 0);
	}
	if (excess->trim_to)
		wse_pool_set_pinned(pool, pinned || floors.pinned);
	if (floors.lowest > WSE_MAX(start, notifier->shards.trim_asked)) {
		wse_marks *none = wse_marks_new();
		wse_pool_save_marks(pool, &none, floors.lowest);
		notifier->shards.trim_asked = floors.lowest;
	}
}

void wse_retention_step(wse_notifier *notifier)
{
	wse_pool *pool = notifier->parts.pool;
	wse_excess excess = wse_pool_excess(pool);
	if (excess.next_due && !excess.trim_to)
		wse_timer_set(notifier->loop, &notifier->age_timer,
		              wse_now() + WSE_MAX(excess.next_due - wse_wall(), 1));
	if (notifier->parts.cluster)
		step_with_others(notifier, &excess);
	else if (excess.trim_to)
		wse_pool_set_pinned(pool,
		                    raise_floor(notifier, excess.trim_to, excess.spare_unread));
}
