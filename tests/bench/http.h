/* Just enough HTTP/1.1, on loopback, to cost far less than what is being measured. */
#ifndef BENCH_HTTP_H
#define BENCH_HTTP_H

#include "tests/bench/support.h"

#define SOAP_TYPE "application/soap+xml;charset=UTF-8"

/* Listens on a free port. */
int loopback_listen(int *port_r);
int loopback_free_port(void);
/* -1 if nothing listens there. */
int loopback_connect(int port);

/* Whether `input` holds a whole request or reply, framed by Content-Length. */
bool http_is_whole(const wse_text *input, wse_span *body_r);
/* The text that follows the first tag with `name` in it. Its data is NULL if there is none. */
wse_span element_text(wse_span xml, const char *name);

/* One blocking keep-alive connection. */
typedef struct {
	int fd;
	const char *headers; /* more for each request, each with its CRLF; or NULL */
	wse_text head;
	wse_text reply;
} http_client;

http_client http_connect(int port);
void http_close(http_client *client);
void http_send(http_client *client, const char *path, const char *type, wse_span body);
/* False if the reply is 503 or 504. */
bool http_try_post(http_client *client, const char *path, const char *type, wse_span body);
/* The reply's body, valid until the next one. Dies unless the status is 2xx. */
wse_span http_receive(http_client *client);
wse_span http_get(http_client *client, const char *path);
wse_span http_post(http_client *client, const char *path, const char *type, wse_span body);

#endif
