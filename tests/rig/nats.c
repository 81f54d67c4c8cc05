#include "tests/rig/nats.h"

#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>

#include "tests/rig/wire.h"

#define MAX_SERVERS 3
#define LEADER "\"leader\":\"n"

struct wse_rig_nats {
	int count;
	const char *program;
	const char *config;
	struct {
		int port;
		int route_port;
		wse_rig_process *process;
	} servers[MAX_SERVERS];
};

static bool is_meant(int server, int index)
{
	return server == RIG_NATS_ALL || server == index;
}

static const char *find_program(void)
{
	if (!test_exists(test_built("plugins/.libs/nats.store.so")))
		SKIP("needs the NATS module, which needs libnats");
	const char *unpacked = test_source("build/unpacked/nats-server/usr/sbin/nats-server");
	if (test_exists(unpacked))
		return unpacked;
	rig_need_program("nats-server");
	return "nats-server";
}

static const char *cluster_block(const wse_rig_nats *nats, int index)
{
	const char *routes = "";
	for (int i = 0; i < nats->count; i++)
		if (i != index)
			routes = test_format("%s  \"nats://127.0.0.1:%d\"\n", routes,
			                     nats->servers[i].route_port);
	return test_format(
		"cluster {\n name: rig\n listen: \"127.0.0.1:%d\"\n routes: [\n%s ]\n}\n",
		nats->servers[index].route_port, routes);
}

static void launch(wse_rig_nats *nats, int index)
{
	int port = nats->servers[index].port;
	const char *folder = test_scratch(test_format("nats-%d", port));
	const char *file = test_write(test_format("%s.conf", folder),
	                              test_format("server_name: n%d\nlisten: \"127.0.0.1:%d\"\n"
	                                          "jetstream { store_dir: \"%s\" }\n%s%s\n",
	                                          index, port, folder,
	                                          nats->count > 1 ? cluster_block(nats, index) : "",
	                                          nats->config ? nats->config : ""));
	nats->servers[index].process = rig_spawn(WORDS(nats->program, "-c", file));
}

void rig_nats_signal(wse_rig_nats *nats, int server, int signal_number)
{
	for (int i = 0; i < nats->count; i++)
		if (is_meant(server, i) && nats->servers[i].process)
			rig_signal(nats->servers[i].process, signal_number);
}

static void end(wse_rig_nats *nats, int server, int signal_number)
{
	rig_nats_signal(nats, server, signal_number);
	rig_nats_signal(nats, server, SIGCONT);
	for (int i = 0; i < nats->count; i++)
		if (is_meant(server, i) && nats->servers[i].process)
			rig_finished(nats->servers[i].process);
}

void rig_nats_kill(wse_rig_nats *nats, int server)
{
	end(nats, server, SIGKILL);
}

void rig_nats_stop(wse_rig_nats *nats, int server)
{
	end(nats, server, SIGTERM);
}

void rig_nats_restart(wse_rig_nats *nats, int server)
{
	rig_nats_stop(nats, server);
	for (int i = 0; i < nats->count; i++)
		if (is_meant(server, i))
			launch(nats, i);
	for (int i = 0; i < nats->count; i++)
		if (is_meant(server, i))
			rig_await_stderr(nats->servers[i].process, "Server is ready");
}

void rig_nats_configure(wse_rig_nats *nats, const char *config)
{
	nats->config = config;
}

wse_rig_nats *rig_nats_start(int count, const char *config)
{
	WSE_ASSERT(count >= 1 && count <= MAX_SERVERS);
	wse_rig_nats *nats = test_keep(WSE_NEW(wse_rig_nats));
	*nats = (wse_rig_nats){ .count = count, .program = find_program(), .config = config };
	for (int i = 0; i < count; i++) {
		nats->servers[i].port = rig_reserve_port();
		nats->servers[i].route_port = rig_reserve_port();
	}
	rig_nats_restart(nats, RIG_NATS_ALL);
	return nats;
}

int rig_nats_port(const wse_rig_nats *nats, int server)
{
	return nats->servers[server].port;
}

const char *rig_nats_url(const wse_rig_nats *nats)
{
	const char *url = "nats://";
	for (int i = 0; i < nats->count; i++)
		url = test_format("%s%s127.0.0.1:%d", url, i ? "," : "", nats->servers[i].port);
	return test_format("%s/" RIG_NATS_NAME, url);
}

const char *rig_nats_settings(const wse_rig_nats *nats)
{
	const char *url = rig_nats_url(nats);
	return test_format("[server]\nrepository = %s\npool = %s\n", url, url);
}

static int living_port(wse_rig_nats *nats)
{
	for (int i = 0; i < nats->count; i++)
		if (rig_is_running(nats->servers[i].process))
			return nats->servers[i].port;
	FAIL("no NATS server runs");
}

/* The payload of the first "MSG subject sid size", once all of it is there. */
static const char *find_payload(wse_span heard)
{
	const char *line = strstr(heard.data, "\r\nMSG ");
	const char *end_of_line = line ? strstr(line + 2, "\r\n") : NULL;
	if (!end_of_line)
		return NULL;
	size_t size = strtoul(memrchr(line, ' ', (size_t)(end_of_line - line)), NULL, 10);
	const char *payload = end_of_line + 2;
	return payload + size <= heard.data + heard.size ? test_keep(wse_strndup(payload, size))
	                                                 : NULL;
}

const char *rig_nats_request(wse_rig_nats *nats, const char *subject, const char *data)
{
	wse_rig_wire *wire = rig_connect(living_port(nats));
	struct timeval patience = { .tv_sec = 1 };
	setsockopt(wire->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	rig_send(wire, test_format("CONNECT {\"verbose\":false}\r\nSUB rig.%d 1\r\n"
	                           "PUB %s rig.%d %zu\r\n%s\r\n",
	                           wire->fd, subject, wire->fd, strlen(data), data));
	wse_text heard = { 0 };
	const char *payload = NULL;
	char piece[4096];
	for (ssize_t size; !payload && (size = recv(wire->fd, piece, sizeof(piece), 0)) > 0;) {
		wse_text_add_span(&heard, (wse_span){ piece, (size_t)size });
		payload = find_payload(wse_text_span(&heard));
	}
	wse_text_free(&heard);
	rig_hang_up(wire);
	return payload ? payload : "";
}

int rig_nats_leader(wse_rig_nats *nats, const char *stream)
{
	const char *subject = test_format("$JS.API.STREAM.INFO.%s", stream);
	const char *leader = NULL;
	AWAIT(nats->count == 1 || (leader = strstr(rig_nats_request(nats, subject, ""), LEADER)));
	return leader ? leader[strlen(LEADER)] - '0' : 0;
}
