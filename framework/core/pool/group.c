#include "core/pool/group.h"

#include <uthash.h>
#include <utlist.h>

#include "base/memory.h"
#include "core/pool/pool_private.h"

bool wse_group_is_empty(const wse_group *group)
{
	const struct wse_entry *entry;
	DL_FOREACH(group->entries, entry) {
		if (entry->draft->count || entry->draft->checkpoint.data)
			return false;
	}
	return !group->trim_to && !wse_marks_count(group->marks);
}

struct sighting {
	const char *subject;
	UT_hash_handle hh;
};

/* Lists each subject's last event in the record, oldest first. */
static void list_retained(const wse_record *record, wse_pool_append *append)
{
	size_t count = wse_record_count(record);
	struct sighting *sightings = wse_resize(NULL, count, sizeof(*sightings));
	struct sighting *latest = NULL;
	for (size_t i = 0; i < count; i++) {
		struct sighting *earlier;
		sightings[i].subject = wse_record_event(record, i).subject;
		HASH_REPLACE_STR(latest, subject, &sightings[i], earlier);
	}
	wse_pool_retained *list = wse_resize(NULL, count, sizeof(*list));
	for (const struct sighting *last = latest; last; last = last->hh.next) {
		size_t index = (size_t)(last - sightings);
		list[append->retained_count++] = (wse_pool_retained){
			.subject = last->subject,
			.index = index,
			.event = wse_record_encoded_event(record, index),
		};
	}
	append->retained = list;
	HASH_CLEAR(hh, latest);
	free(sightings);
}

static void add_draft(wse_pool_change *change, const wse_draft *draft)
{
	wse_pool_append *appends = change->appends + change->append_count;
	for (size_t i = 0; i < draft->record_count; i++) {
		appends[i] = (wse_pool_append){ .record = wse_record_encoded(draft->records[i]) };
		if (draft->retain && draft->count)
			list_retained(draft->records[i], &appends[i]);
	}
	appends[draft->record_count - 1].checkpoint =
		(wse_bytes){ draft->checkpoint.data, draft->checkpoint.size };
	change->append_count += draft->record_count;
}

static wse_pool_change describe(const wse_group *group, size_t max_retained)
{
	size_t records = 0;
	const struct wse_entry *entry;
	DL_FOREACH(group->entries, entry)
		records += entry->draft->record_count;
	wse_pool_change change = {
		.appends = wse_resize(NULL, records + 1, sizeof(wse_pool_append)),
		.marks = wse_marks_list(group->marks),
		.mark_count = wse_marks_count(group->marks),
		.trim_to = group->trim_to,
		.max_retained = max_retained,
	};
	DL_FOREACH(group->entries, entry)
		add_draft(&change, entry->draft);
	return change;
}

static void free_change(wse_pool_change *change)
{
	for (size_t i = 0; i < change->append_count; i++)
		free((void *)change->appends[i].retained);
	free(change->appends);
	free((void *)change->marks);
}

static void share_records(wse_cache *cache, const wse_group *group, const wse_pool_append *append)
{
	const struct wse_entry *entry;
	DL_FOREACH(group->entries, entry) {
		wse_draft *draft = entry->draft;
		for (size_t i = 0; draft->count && i < draft->record_count; i++) {
			wse_record_seal(draft->records[i], append[i].record.number);
			wse_cache_share(cache, &draft->records[i]);
		}
		append += draft->record_count;
	}
}

wse_status wse_group_commit(wse_pool *pool, const wse_group *group, wse_pool_extent *extent_r,
                            wse_error *err)
{
	wse_pool_change change = describe(group, pool->max_retained);
	wse_status status = pool->backend->commit(pool->store, &change, extent_r, err);
	if (status == WSE_OK)
		share_records(pool->cache, group, change.appends);
	free_change(&change);
	return status;
}
