/* The board as the pool uses it, for its marks. Keys here leave out WSE_BOARD_MARKS. */
#ifndef WSE_REPOSITORY_NATS_BOARD_H
#define WSE_REPOSITORY_NATS_BOARD_H

#include "core/store.h"
#include "repository/nats/connection.h"

typedef struct wse_nats_board wse_nats_board;

/* Those who open one location share one board. */
wse_status wse_nats_board_open(const char *location, wse_nats_board **board_r, wse_error *err);
void wse_nats_board_close(wse_nats_board **board);

/* In order, many at a time. A failure may leave any of them written. */
wse_status wse_nats_board_put_marks(wse_nats_board *board, const wse_pool_mark *marks, size_t count,
                                    wse_error *err);
/* As the pool's each_mark. It shows all that was acknowledged, to any node, by now. */
wse_status wse_nats_board_each_mark(wse_nats_board *board, const char *from,
                                    wse_mark_visitor *visit, void *arg, wse_error *err);

#endif
