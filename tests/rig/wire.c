#include "tests/rig/wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define READ_SIZE 65536

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
		                     .sin_port = htons((uint16_t)port),
		                     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static int new_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		FAIL("cannot make a socket: %s", strerror(errno));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return fd;
}

static int bound_socket(int port)
{
	struct sockaddr_in address = loopback(port);
	int fd = new_socket();

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		FAIL("cannot bind port %d: %s", port, strerror(errno));
	return fd;
}

/* The socket stays open and never listens, so one that does may share its port. */
int rig_reserve_port(void)
{
	struct sockaddr_in address = { 0 };

	getsockname(bound_socket(0), (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
	return ntohs(address.sin_port);
}

int rig_listen(int port)
{
	int fd = bound_socket(port);

	if (listen(fd, SOMAXCONN) != 0)
		FAIL("cannot listen on port %d: %s", port, strerror(errno));
	return fd;
}

void rig_hang_up(wse_rig_wire *wire)
{
	SSL_free(wire->tls);
	if (wire->fd >= 0)
		close(wire->fd);
	wse_text_free(&wire->unread);
	*wire = (wse_rig_wire){ .fd = -1 };
}

static void release_wire(void *wire)
{
	rig_hang_up(wire);
}

wse_rig_wire *rig_connect(int port)
{
	struct sockaddr_in address = loopback(port);
	struct timeval patience = { .tv_sec = TEST_PATIENCE_MS / 1000 };
	wse_rig_wire *wire = test_keep(WSE_NEW(wse_rig_wire));

	wire->fd = new_socket();
	setsockopt(wire->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (connect(wire->fd, (struct sockaddr *)&address, sizeof(address)) != 0)
		FAIL("cannot connect to port %d: %s", port, strerror(errno));
	test_defer(release_wire, wire);
	return wire;
}

bool rig_send_bytes(wse_rig_wire *wire, wse_span bytes)
{
	while (bytes.size > 0) {
		ssize_t sent = wire->tls ? SSL_write(wire->tls, bytes.data, (int)bytes.size)
		                         : send(wire->fd, bytes.data, bytes.size, MSG_NOSIGNAL);
		if (sent <= 0)
			return false;
		bytes = (wse_span){ bytes.data + sent, bytes.size - (size_t)sent };
	}
	return true;
}

bool rig_send(wse_rig_wire *wire, const char *text)
{
	return rig_send_bytes(wire, wse_span_of(text));
}

static bool read_more(wse_rig_wire *wire)
{
	char *room = wse_text_reserve(&wire->unread, READ_SIZE);
	ssize_t size =
		wire->tls ? SSL_read(wire->tls, room, READ_SIZE) : read(wire->fd, room, READ_SIZE);

	if (size < 0 && !wire->tls && errno == EAGAIN)
		FAIL("the peer neither answers nor hangs up");
	wse_text_resize(&wire->unread, wire->unread.size + (size_t)WSE_MAX(size, 0));
	return size > 0;
}

static bool take(wse_rig_wire *wire, size_t size, wse_text *out)
{
	wse_text *unread = &wire->unread;

	while (unread->size < size)
		if (!read_more(wire))
			return false;
	wse_text_add_span(out, (wse_span){ unread->data, size });
	memmove(unread->data, unread->data + size, unread->size - size);
	wse_text_resize(unread, unread->size - size);
	return true;
}

static bool take_through(wse_rig_wire *wire, const char *mark, wse_text *out)
{
	do {
		wse_span unread = wse_text_span(&wire->unread);
		const char *found = memmem(unread.data, unread.size, mark, strlen(mark));
		if (found)
			return take(wire, (size_t)(found - unread.data) + strlen(mark), out);
	} while (read_more(wire));
	return false;
}

static bool take_chunks(wse_rig_wire *wire, wse_text *body)
{
	wse_text framing = { 0 };
	bool whole = true;

	for (size_t size = 1; whole && size > 0; wse_text_resize(&framing, 0)) {
		whole = take_through(wire, "\r\n", &framing);
		size = whole ? strtoul(framing.data, NULL, 16) : 0;
		whole = whole && take(wire, size, body) && take_through(wire, "\r\n", &framing);
	}
	wse_text_free(&framing);
	return whole;
}

static bool take_body(wse_rig_wire *wire, const wse_text *head, wse_text *body)
{
	const wse_rig_message so_far = { .head = head->data };
	const char *length = rig_header(&so_far, "Content-Length");

	if (rig_header(&so_far, "Expect"))
		rig_send(wire, "HTTP/1.1 100 Continue\r\n\r\n");
	if (rig_header(&so_far, "Transfer-Encoding"))
		return take_chunks(wire, body);
	return !length || take(wire, strtoul(length, NULL, 10), body);
}

wse_rig_message *rig_wire_read(wse_rig_wire *wire)
{
	wse_text head = { 0 };
	wse_text body = { 0 };
	wse_rig_message *message = NULL;

	if (take_through(wire, "\r\n\r\n", &head) && take_body(wire, &head, &body))
		message = rig_message_new(wse_text_span(&head), wse_text_span(&body));
	wse_text_free(&head);
	wse_text_free(&body);
	return message;
}

const wse_rig_message *rig_receive(wse_rig_wire *wire)
{
	return rig_message_keep(rig_wire_read(wire));
}

const wse_rig_message *rig_exchange(int port, wse_span request)
{
	wse_rig_wire *wire = rig_connect(port);

	rig_send_bytes(wire, request);
	const wse_rig_message *answer = rig_receive(wire);
	if (!answer)
		FAIL("no answer to\n%.*s", (int)request.size, request.data);
	rig_hang_up(wire);
	return answer;
}
