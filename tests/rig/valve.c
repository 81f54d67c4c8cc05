#include "tests/rig/valve.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/rig/wire.h"

#define POLL_MS 5

struct wse_rig_valve {
	int port, listener;
	wse_rig_wire *server;
	atomic_size_t allowance;
	atomic_bool is_removed;
	pthread_t thread;
};

/* Returns how many bytes went over; 0 once either side has hung up. */
static size_t pass(int from, int to, size_t most)
{
	char bytes[16384];
	ssize_t size = read(from, bytes, WSE_MIN(most, sizeof(bytes)));
	return size > 0 && send(to, bytes, (size_t)size, MSG_NOSIGNAL) == size ? (size_t)size : 0;
}

static bool relay_some(wse_rig_valve *valve, int client)
{
	int server = valve->server->fd;
	struct pollfd ends[] = { { server, POLLIN, 0 },
		                 { valve->allowance ? client : -1, POLLIN, 0 } };
	poll(ends, WSE_COUNT(ends), POLL_MS);
	if (ends[0].revents && !pass(server, client, SIZE_MAX))
		return false;
	if (!ends[1].revents)
		return true;
	size_t passed = pass(client, server, valve->allowance);
	valve->allowance -= passed;
	return passed > 0;
}

static void *relay(void *arg)
{
	wse_rig_valve *valve = arg;
	struct pollfd arrival = { valve->listener, POLLIN, 0 };
	while (!valve->is_removed && poll(&arrival, 1, POLL_MS) < 1)
		continue;
	int client = arrival.revents ? accept4(valve->listener, NULL, NULL, SOCK_CLOEXEC) : -1;
	shutdown(valve->listener, SHUT_RDWR);
	if (client < 0)
		return NULL;
	while (!valve->is_removed && relay_some(valve, client))
		continue;
	close(client);
	return NULL;
}

wse_rig_valve *rig_valve(int server_port, size_t allowance)
{
	wse_rig_valve *valve = test_keep(WSE_NEW(wse_rig_valve));
	valve->port = rig_reserve_port();
	valve->listener = rig_listen(valve->port);
	valve->server = rig_connect(server_port);
	valve->allowance = allowance;
	REQUIRE(pthread_create(&valve->thread, NULL, relay, valve) == 0);
	return valve;
}

int valve_port(const wse_rig_valve *valve)
{
	return valve->port;
}

bool valve_is_shut(const wse_rig_valve *valve)
{
	return !valve->allowance;
}

void valve_remove(wse_rig_valve *valve)
{
	valve->is_removed = true;
	pthread_join(valve->thread, NULL);
	rig_hang_up(valve->server);
}
