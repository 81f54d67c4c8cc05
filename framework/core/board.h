/*
 * The board: what the nodes of a cluster share beside subscriptions and events. It is a replicated
 * table whose changes every node sees in one order, and a way to send messages. Keys and addresses
 * are any text. Any thread may call.
 */
#ifndef WSE_CORE_BOARD_H
#define WSE_CORE_BOARD_H

#include "base/error.h"
#include "base/text.h"

typedef struct wse_board wse_board;

/* The pool's marks are on the board too, each under this prefix. */
#define WSE_BOARD_MARKS "mark/"

void wse_board_close(wse_board **board);
/* Fails at once, with the cause, while the store is known to be away. */
wse_status wse_board_check(wse_board *board, wse_error *err);

/*
 * Each is durable when it returns, and gives up within about two seconds. One that failed may yet
 * take effect, even after later ones. Creating is sound only for a key that was never used:
 * WSE_CONFLICT if it exists.
 */
wse_status wse_board_put(wse_board *board, const char *key, wse_span value, wse_error *err);
wse_status wse_board_create(wse_board *board, const char *key, wse_span value, wse_error *err);
wse_status wse_board_remove(wse_board *board, const char *key, wse_error *err);

/*
 * `value` is NULL for a key that was removed; else a NUL follows its bytes. Watchers run one at a
 * time, in the order of the changes, this node's own included. Of several changes to one key only
 * the last is sure to be seen. A watcher must not block, nor call the board.
 */
typedef void wse_board_watcher(const char *key, const wse_span *value, void *arg);

/* Shows the keys with that prefix as they stand, before it returns, and then each change. */
void wse_board_watch(wse_board *board, const char *prefix, wse_board_watcher *watcher, void *arg);
/* Once this returns, the watcher is not running. */
void wse_board_unwatch(wse_board *board, wse_board_watcher *watcher, void *arg);
/* Waits until the watchers have seen every change that was acknowledged, to any node, by now. */
wse_status wse_board_sync(wse_board *board, wse_error *err);

/* A NUL follows the message's bytes. It must not block. It may send. */
typedef void wse_board_listener(wse_span message, void *arg);

/* Every node that listens at an address gets what is sent to it, this one included. */
wse_status wse_board_listen(wse_board *board, const char *address, wse_board_listener *listener,
                            void *arg, wse_error *err);
/* Once this returns, the listener is not running. */
void wse_board_unlisten(wse_board *board, wse_board_listener *listener, void *arg);
/* Does not block. A message of any size arrives whole or not at all, in the order of sending. */
wse_status wse_board_send(wse_board *board, const char *address, wse_span message, wse_error *err);

#endif
