/* The board's messages, over core NATS. Each function is the one of that name in core/board.h. */
#ifndef WSE_REPOSITORY_NATS_MAIL_H
#define WSE_REPOSITORY_NATS_MAIL_H

#include "core/board.h"
#include "repository/nats/connection.h"

typedef struct wse_mail wse_mail;

wse_status wse_mail_open(wse_nats *nats, wse_mail **mail_r, wse_error *err);
/* Sends what is still waiting. */
void wse_mail_close(wse_mail **mail);

wse_status wse_mail_listen(wse_mail *mail, const char *address, wse_board_listener *listener,
                           void *arg, wse_error *err);
void wse_mail_unlisten(wse_mail *mail, wse_board_listener *listener, void *arg);
wse_status wse_mail_send(wse_mail *mail, const char *address, wse_span message, wse_error *err);

#endif
