/* Runs libcurl's multi-socket interface on a loop. */
#ifndef WSE_DELIVERY_DRIVER_H
#define WSE_DELIVERY_DRIVER_H

#include <curl/curl.h>

#include "base/loop.h"

typedef struct wse_driver wse_driver;

/* The loop calls `progressed` whenever transfers may have ended. */
wse_driver *wse_driver_new(wse_loop *loop, wse_callback *progressed, void *arg);
void wse_driver_free(wse_driver **driver);

/* Transfers that were added begin at wse_driver_kick, which does not call `progressed`. */
void wse_driver_add(wse_driver *driver, CURL *transfer);
void wse_driver_kick(wse_driver *driver);
/* A transfer that has ended, or NULL. It has yet to be removed. */
CURL *wse_driver_next_ended(wse_driver *driver, CURLcode *result_r);
void wse_driver_remove(wse_driver *driver, CURL *transfer);

/* Leaves a connection's socket in epoll between transfers, which saves two calls for each. */
void wse_driver_keep_socket(wse_driver *driver, curl_socket_t fd);
/* For a socket that was just opened. */
void wse_driver_adopt_socket(wse_driver *driver, curl_socket_t fd);
/* For a socket that is about to be closed. */
void wse_driver_forget_socket(wse_driver *driver, curl_socket_t fd);

#endif
