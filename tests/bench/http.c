#include "tests/bench/http.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define LENGTH_HEADER "\r\nContent-Length:"

enum {
	READ_SIZE = 256 * 1024
};

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
		                     .sin_port = htons((uint16_t)port),
		                     .sin_addr = { htonl(INADDR_LOOPBACK) } };
}

/* Accepted sockets inherit the options. */
static int new_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	check_call(fd >= 0, "socket");
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = PATIENCE },
	           sizeof(struct timeval));
	return fd;
}

int loopback_listen(int *port_r)
{
	int fd = new_socket();
	struct sockaddr_in address = loopback(0);
	socklen_t size = sizeof(address);
	check_call(bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
	                   getsockname(fd, (struct sockaddr *)&address, &size) == 0,
	           "listening on loopback");
	*port_r = ntohs(address.sin_port);
	return fd;
}

int loopback_free_port(void)
{
	int port = 0;
	close(loopback_listen(&port));
	return port;
}

int loopback_connect(int port)
{
	int fd = new_socket();
	struct sockaddr_in address = loopback(port);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	close(fd);
	return -1;
}

bool http_is_whole(const wse_text *input, wse_span *body_r)
{
	const char *gap = memmem(input->data, input->size, "\r\n\r\n", 4);
	if (!gap)
		return false;
	size_t head = (size_t)(gap - input->data) + 4;
	const char *length = memmem(input->data, head, LENGTH_HEADER, strlen(LENGTH_HEADER));
	if (!length)
		die("a message has no Content-Length:\n%.*s", (int)head, input->data);
	*body_r = (wse_span){ gap + 4, strtoul(length + strlen(LENGTH_HEADER), NULL, 10) };
	return input->size >= head + body_r->size;
}

wse_span element_text(wse_span xml, const char *name)
{
	const char *tag = memmem(xml.data, xml.size, name, strlen(name));
	const char *end = tag ? strchr(tag, '>') : NULL;
	return end ? (wse_span){ end + 1, strcspn(end + 1, "<") } : (wse_span){ 0 };
}

http_client http_connect(int port)
{
	http_client client = { .fd = loopback_connect(port) };
	check_call(client.fd >= 0, "connect");
	return client;
}

void http_close(http_client *client)
{
	close(client->fd);
	wse_text_free(&client->head);
	wse_text_free(&client->reply);
}

static void send_request(http_client *client, const char *method, const char *path,
                         const char *type, wse_span body)
{
	wse_text_resize(&client->head, 0);
	wse_text_addf(&client->head,
	              "%s %s HTTP/1.1\r\nHost: 127.0.0.1\r\n%sContent-Type: %s" LENGTH_HEADER
	              " %zu\r\n\r\n",
	              method, path, client->headers ? client->headers : "", type, body.size);
	struct iovec parts[] = { { client->head.data, client->head.size },
		                 { (void *)body.data, body.size } };
	ssize_t written = writev(client->fd, parts, WSE_COUNT(parts));
	check_call(written == (ssize_t)(client->head.size + body.size), "sending a request");
}

void http_send(http_client *client, const char *path, const char *type, wse_span body)
{
	send_request(client, "POST", path, type, body);
}

static wse_span receive_any(http_client *client)
{
	wse_text *reply = &client->reply;
	wse_span body;
	wse_text_resize(reply, 0);
	do {
		ssize_t size = read(client->fd, wse_text_reserve(reply, READ_SIZE), READ_SIZE);
		check_call(size >= 0, "reading a reply");
		if (size == 0)
			die("the server closed the connection");
		wse_text_resize(reply, reply->size + (size_t)size);
	} while (!http_is_whole(reply, &body));
	return body;
}

static void expect_success(const http_client *client)
{
	if (!wse_starts_with(client->reply.data, "HTTP/1.1 2"))
		die("a request was refused:\n%s", client->reply.data);
}

wse_span http_receive(http_client *client)
{
	wse_span body = receive_any(client);
	expect_success(client);
	return body;
}

wse_span http_get(http_client *client, const char *path)
{
	send_request(client, "GET", path, "text/plain", wse_span_of(""));
	return http_receive(client);
}

bool http_try_post(http_client *client, const char *path, const char *type, wse_span body)
{
	http_send(client, path, type, body);
	receive_any(client);
	if (wse_starts_with(client->reply.data, "HTTP/1.1 503") ||
	    wse_starts_with(client->reply.data, "HTTP/1.1 504"))
		return false;
	expect_success(client);
	return true;
}

wse_span http_post(http_client *client, const char *path, const char *type, wse_span body)
{
	http_send(client, path, type, body);
	return http_receive(client);
}
