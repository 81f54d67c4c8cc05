#include "delivery/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/pool/bookmark.h"

/* The serial and sync_due, each with a dash. A bookmark follows. */
#define RECEIPT_HEAD_SIZE (8 + 1 + 1 + 1)

bool wse_progress_equals(const wse_progress *a, const wse_progress *b)
{
	return a->position == b->position && a->dropped == b->dropped &&
	       a->reported == b->reported && a->serial == b->serial && a->sync_due == b->sync_due;
}

bool wse_progress_owes_notice(const wse_progress *progress)
{
	return progress->sync_due || progress->reported < progress->dropped;
}

/* Reads exactly `count` numbers, parted by `separator`. */
static bool read_numbers(const char *text, int base, char separator, uint64_t *numbers,
                         size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char *end = NULL;
		numbers[i] = strtoull(text, &end, base);
		if (end == text || *end != (i + 1 < count ? separator : '\0'))
			return false;
		text = end + 1;
	}
	return true;
}

wse_progress_text wse_progress_write(const wse_progress *progress, bool follows)
{
	wse_progress_text out;
	snprintf(out.text, sizeof(out.text),
	         "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu32 " %d %d", progress->position,
	         progress->dropped, progress->reported, progress->serial, progress->sync_due,
	         follows);
	return out;
}

bool wse_progress_read(const char *text, wse_progress *progress_r, bool *follows_r)
{
	uint64_t field[6];
	if (!read_numbers(text, 10, ' ', field, WSE_COUNT(field)))
		return false;
	*progress_r = (wse_progress){ field[0], field[1], field[2], (uint32_t)field[3], field[4] };
	*follows_r = field[5];
	return true;
}

wse_progress_text wse_receipt_write(const wse_progress *progress, const char *pool_identity)
{
	wse_progress_text out;
	snprintf(out.text, sizeof(out.text), "%08" PRIx32 "-%d-%s", progress->serial,
	         progress->sync_due, wse_bookmark_write(pool_identity, progress->position).text);
	return out;
}

wse_status wse_receipt_read(const char *text, const char *pool_identity, wse_progress *progress_r,
                            wse_error *err)
{
	char head[RECEIPT_HEAD_SIZE];
	uint64_t field[2];
	snprintf(head, sizeof(head), "%.*s", RECEIPT_HEAD_SIZE - 1, text);
	if (strlen(text) < RECEIPT_HEAD_SIZE ||
	    !read_numbers(head, 16, '-', field, WSE_COUNT(field)))
		return wse_fail(err, WSE_INVALID, "that is no receipt");
	progress_r->serial = (uint32_t)field[0];
	progress_r->sync_due = field[1];
	return wse_bookmark_read(text + RECEIPT_HEAD_SIZE, pool_identity, &progress_r->position,
	                         err);
}
