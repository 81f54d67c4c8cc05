/* A group: all that goes to the store in one commit. */
#ifndef WSE_CORE_GROUP_H
#define WSE_CORE_GROUP_H

#include "core/pool/draft_private.h"
#include "core/pool/marks.h"

/* What a waiting caller is told about its draft. */
struct wse_receipt {
	bool is_settled;
	wse_status status;
	wse_error *err;
	wse_position first, last;
};

/* A place in the writer's queue. */
struct wse_entry {
	wse_draft *draft;
	struct wse_receipt *receipt; /* of the caller that waits; NULL if it was submitted */
	struct wse_entry *prev, *next;
};

typedef struct {
	struct wse_entry *entries;
	size_t size; /* of their drafts */
	wse_marks *marks;
	uint64_t trim_to; /* a record; 0: no trim */
	uint64_t freeing; /* bytes that the trim is known to free */
} wse_group;

/* Has it nothing for the store? */
bool wse_group_is_empty(const wse_group *group);
/* Commits it, numbers its records and puts them in the cache. */
wse_status wse_group_commit(wse_pool *pool, const wse_group *group, wse_pool_extent *extent_r,
                            wse_error *err);

#endif
