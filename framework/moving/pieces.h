/* The old pool's records, cut into the records that the cluster gets. */
#ifndef WSE_MOVING_PIECES_H
#define WSE_MOVING_PIECES_H

#include "core/pool/pool.h"
#include "repository/sqlite/archive.h"

typedef struct {
	uint64_t number; /* in the cluster, from 1 */
	const wse_record *record;
	size_t first, end; /* of its events */
	bool retains;
	bool is_carrier; /* of a retained event whose record is gone */
} wse_piece;

typedef wse_status wse_piece_visitor(const wse_piece *piece, void *arg, wse_error *err);

/* WSE_TOO_LARGE if one event alone takes more than `most` bytes. */
wse_status wse_pieces_each(wse_archive *archive, size_t most, wse_piece_visitor *visit, void *arg,
                           wse_error *err);
wse_draft *wse_piece_draft(const wse_piece *piece);
/* Refuses `what`, of that name, if it takes more than `most` bytes. */
wse_status wse_piece_check_fit(const char *what, const char *name, size_t size, size_t most,
                               wse_error *err);

#endif
