#include "base/memory.h"
#include "core/board_backend.h"

struct wse_board {
	const wse_board_backend *backend;
	void *store;
};

wse_status wse_board_open(const wse_board_backend *backend, const char *location,
                          wse_board **board_r, wse_error *err)
{
	void *store;
	WSE_TRY(backend->open(location, &store, err));
	*board_r = WSE_NEW(wse_board);
	**board_r = (wse_board){ backend, store };
	return WSE_OK;
}

void wse_board_close(wse_board **board)
{
	if (!*board)
		return;
	(*board)->backend->close((*board)->store);
	free(*board);
	*board = NULL;
}

wse_status wse_board_check(wse_board *board, wse_error *err)
{
	return board->backend->check(board->store, err);
}

wse_status wse_board_put(wse_board *board, const char *key, wse_span value, wse_error *err)
{
	return board->backend->put(board->store, key, value, err);
}

wse_status wse_board_create(wse_board *board, const char *key, wse_span value, wse_error *err)
{
	return board->backend->create(board->store, key, value, err);
}

wse_status wse_board_remove(wse_board *board, const char *key, wse_error *err)
{
	return board->backend->remove(board->store, key, err);
}

void wse_board_watch(wse_board *board, const char *prefix, wse_board_watcher *watcher, void *arg)
{
	board->backend->watch(board->store, prefix, watcher, arg);
}

void wse_board_unwatch(wse_board *board, wse_board_watcher *watcher, void *arg)
{
	board->backend->unwatch(board->store, watcher, arg);
}

wse_status wse_board_sync(wse_board *board, wse_error *err)
{
	return board->backend->sync(board->store, err);
}

wse_status wse_board_listen(wse_board *board, const char *address, wse_board_listener *listener,
                            void *arg, wse_error *err)
{
	return board->backend->listen(board->store, address, listener, arg, err);
}

void wse_board_unlisten(wse_board *board, wse_board_listener *listener, void *arg)
{
	board->backend->unlisten(board->store, listener, arg);
}

wse_status wse_board_send(wse_board *board, const char *address, wse_span message, wse_error *err)
{
	return board->backend->send(board->store, address, message, err);
}
