/* Loopback connections, byte by byte, for what no well-behaved client would send. */
#ifndef TESTS_RIG_WIRE_H
#define TESTS_RIG_WIRE_H

#include <openssl/ssl.h>

#include "tests/rig/message.h"

/* Starts as { .fd = a socket }. */
typedef struct {
	int fd;
	SSL *tls; /* NULL: plain */
	wse_text unread;
} wse_rig_wire;

/* A free loopback port. Until the test ends, only what asks for it by number can get it. */
int rig_reserve_port(void);
/* A socket that listens on a reserved port. Unless the test accepts from it, it never answers. */
int rig_listen(int port);

wse_rig_wire *rig_connect(int port);
/* False if the peer has hung up. */
bool rig_send(wse_rig_wire *wire, const char *text);
bool rig_send_bytes(wse_rig_wire *wire, wse_span bytes);
/* The next message, "100 Continue" included. NULL if the peer hangs up first. */
const wse_rig_message *rig_receive(wse_rig_wire *wire);
/* Harmless the second time. */
void rig_hang_up(wse_rig_wire *wire);
/* Sends on a new connection, and returns the answer, which must come. */
const wse_rig_message *rig_exchange(int port, wse_span request);

/* As rig_receive, but the caller frees the message. */
wse_rig_message *rig_wire_read(wse_rig_wire *wire);

#endif
