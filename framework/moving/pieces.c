#include "moving/pieces.h"

#include <inttypes.h>

#include "core/pool/record_private.h"
#include "distribution/distributor.h"

struct cutting {
	size_t most;
	uint64_t count;
	wse_piece_visitor *visit;
	void *arg;
};

static wse_event moved_event(const wse_record *record, size_t index)
{
	wse_event event = wse_record_event(record, index);
	wse_distributor_pin_lane(&event);
	return event;
}

wse_draft *wse_piece_draft(const wse_piece *piece)
{
	wse_draft *draft = wse_draft_new(wse_record_source(piece->record), piece->retains);
	for (size_t i = piece->first; i < piece->end; i++) {
		wse_event event = moved_event(piece->record, i);
		wse_draft_add(draft, &event);
	}
	return draft;
}

wse_status wse_piece_check_fit(const char *what, const char *name, size_t size, size_t most,
                               wse_error *err)
{
	if (size <= most)
		return WSE_OK;
	return wse_fail(err, WSE_TOO_LARGE,
	                "%s %s takes %zu bytes, and the cluster takes %zu at once; raise NATS's "
	                "max_payload by %zu bytes or more",
	                what, name, size, most, size - most);
}

static wse_status cut(struct cutting *cutting, wse_piece piece, wse_error *err)
{
	size_t filled = 0;
	for (; piece.end < wse_record_count(piece.record); piece.end++) {
		wse_event event = moved_event(piece.record, piece.end);
		size_t size = wse_event_size(&event);
		WSE_TRY(wse_piece_check_fit("an event of", event.source, size, cutting->most, err));
		if (filled + size > cutting->most) {
			piece.number = ++cutting->count;
			WSE_TRY(cutting->visit(&piece, cutting->arg, err));
			piece.first = piece.end;
			filled = 0;
		}
		filled += size;
	}
	piece.number = ++cutting->count;
	return cutting->visit(&piece, cutting->arg, err);
}

static wse_status take_record(const wse_pool_record *encoded, bool retains, void *cutting,
                              wse_error *err)
{
	wse_record *record = wse_record_decode(encoded);
	if (!record)
		return wse_fail(err, WSE_INVALID, "record %" PRIu64 " of the pool is damaged",
		                encoded->number);
	wse_piece whole = { .record = record, .retains = retains, .is_carrier = !encoded->number };
	wse_status status = cut(cutting, whole, err);
	wse_record_unref(&record);
	return status;
}

wse_status wse_pieces_each(wse_archive *archive, size_t most, wse_piece_visitor *visit, void *arg,
                           wse_error *err)
{
	struct cutting cutting = { .most = most, .visit = visit, .arg = arg };
	return wse_archive_each_record(archive, take_record, &cutting, err);
}
