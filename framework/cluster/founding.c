#include "cluster/founding.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"

#define KEY "founding"

static const char *const stage_names[] = {
	[WSE_FOUNDED_BY_NODES] = "nodes ",
	[WSE_HALF_FILLED] = "filling ",
	[WSE_FILLED] = "filled ",
};

static void parse(const char *key WSE_UNUSED, const wse_span *value, void *arg)
{
	wse_founding *founding = arg;
	if (!value)
		return;
	*founding = (wse_founding){ .stage = WSE_FOUNDED_BY_NODES };
	for (wse_founding_stage stage = WSE_HALF_FILLED; stage <= WSE_FILLED; stage++) {
		if (!wse_starts_with(value->data, stage_names[stage]))
			continue;
		char *rest = NULL;
		founding->stage = stage;
		founding->pool = strtoull(value->data + strlen(stage_names[stage]), &rest, 16);
		founding->fingerprint = strtoull(rest, &rest, 16);
		founding->record_size = strtoull(rest, &rest, 10);
		wse_copy_cut(founding->folder, sizeof(founding->folder), rest + (*rest == ' '));
	}
}

wse_status wse_founding_read(wse_board *board, wse_founding *founding_r, wse_error *err)
{
	*founding_r = (wse_founding){ .stage = WSE_UNFOUNDED };
	WSE_TRY(wse_board_sync(board, err));
	wse_board_watch(board, KEY, parse, founding_r);
	wse_board_unwatch(board, parse, founding_r);
	return WSE_OK;
}

static wse_status store(wse_board *board, const wse_founding *founding, bool is_new, wse_error *err)
{
	char *text = wse_strf("%s%016" PRIx64 " %016" PRIx64 " %" PRIu64 " %s",
	                      stage_names[founding->stage], founding->pool, founding->fingerprint,
	                      founding->record_size, founding->folder);
	wse_status status =
		(is_new ? wse_board_create : wse_board_put)(board, KEY, wse_span_of(text), err);
	free(text);
	return status;
}

wse_status wse_founding_offer(wse_board *board, wse_founding *founding, wse_error *err)
{
	wse_status status = store(board, founding, true, err);
	return status == WSE_CONFLICT ? wse_founding_read(board, founding, err) : status;
}

wse_status wse_founding_update(wse_board *board, const wse_founding *founding, wse_error *err)
{
	return store(board, founding, false, err);
}

wse_status wse_founding_admit_node(wse_board *board, wse_error *err)
{
	wse_founding founding;
	WSE_TRY(wse_founding_read(board, &founding, err));
	if (founding.stage == WSE_UNFOUNDED) {
		founding.stage = WSE_FOUNDED_BY_NODES;
		WSE_TRY(wse_founding_offer(board, &founding, err));
	}
	if (founding.stage != WSE_HALF_FILLED)
		return WSE_OK;
	return wse_fail(
		err, WSE_CONFLICT,
		"the cluster is only half filled from %s; let \"wsevent move-up\" finish, or "
		"run it again",
		founding.folder);
}
