#include "delivery/transport/driver.h"

#include <event2/event.h>

#include "base/clock.h"
#include "base/memory.h"

typedef struct {
	curl_socket_t fd;
	wse_driver *driver;
	struct event *event; /* NULL while it is not in epoll */
	bool wanted;         /* by libcurl */
	bool kept;
} watch;

struct wse_driver {
	wse_loop *loop;
	CURLM *multi;
	watch **watches; /* by descriptor */
	int watch_room;
	wse_timer timer;
	bool adding;
	wse_callback *progressed;
	void *arg;
};

static void act(wse_driver *driver, curl_socket_t fd, int events)
{
	int running = 0;
	curl_multi_socket_action(driver->multi, fd, events, &running);
}

static watch *find_watch(const wse_driver *driver, curl_socket_t fd)
{
	return fd < driver->watch_room ? driver->watches[fd] : NULL;
}

static watch *get_watch(wse_driver *driver, curl_socket_t fd)
{
	if (fd >= driver->watch_room) {
		int room = 2 * (fd + 1);
		driver->watches = wse_resize(driver->watches, (size_t)room, sizeof(watch *));
		while (driver->watch_room < room)
			driver->watches[driver->watch_room++] = NULL;
	}
	if (!driver->watches[fd]) {
		driver->watches[fd] = WSE_NEW(watch);
		*driver->watches[fd] = (watch){ .fd = fd, .driver = driver };
	}
	return driver->watches[fd];
}

static void disarm(watch *watched)
{
	if (watched->event)
		event_free(watched->event);
	watched->event = NULL;
}

static void on_ready(evutil_socket_t fd, short what, void *arg)
{
	watch *watched = arg;
	wse_driver *driver = watched->driver;
	if (!watched->wanted) {
		/* The sink closed an idle connection. libcurl notices before it uses it. */
		disarm(watched);
		return;
	}
	act(driver, fd,
	    (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
	driver->progressed(driver->arg);
}

/* If epoll refuses, the transfer ends at its deadline. */
static void arm(watch *watched, short events)
{
	disarm(watched);
	watched->event = event_new(wse_loop_events(watched->driver->loop), watched->fd, events,
	                           on_ready, watched);
	WSE_ASSERT(watched->event);
	event_add(watched->event, NULL);
}

void wse_driver_forget_socket(wse_driver *driver, curl_socket_t fd)
{
	watch *watched = find_watch(driver, fd);
	if (!watched)
		return;
	disarm(watched);
	free(watched);
	driver->watches[fd] = NULL;
}

static int on_interest(CURL *transfer WSE_UNUSED, curl_socket_t fd, int interest, void *arg,
                       void *assigned WSE_UNUSED)
{
	watch *watched = get_watch(arg, fd);
	short events = (short)(EV_PERSIST | (interest & CURL_POLL_IN ? EV_READ : 0) |
	                       (interest & CURL_POLL_OUT ? EV_WRITE : 0));
	watched->wanted = interest != CURL_POLL_REMOVE;
	if (!watched->wanted && !watched->kept)
		wse_driver_forget_socket(arg, fd);
	else if (watched->wanted && (!watched->event || event_get_events(watched->event) != events))
		arm(watched, events);
	return 0;
}

static void on_timer(void *arg)
{
	wse_driver *driver = arg;
	wse_driver_kick(driver);
	driver->progressed(driver->arg);
}

static int on_timeout_change(CURLM *multi WSE_UNUSED, long ms, void *arg)
{
	wse_driver *driver = arg;
	if (ms < 0)
		wse_timer_cancel(driver->loop, &driver->timer);
	else if (!driver->adding)
		wse_timer_set(driver->loop, &driver->timer, wse_now() + ms);
	return 0;
}

wse_driver *wse_driver_new(wse_loop *loop, wse_callback *progressed, void *arg)
{
	wse_driver *driver = WSE_NEW(wse_driver);
	*driver = (wse_driver){
		.loop = loop,
		.multi = curl_multi_init(),
		.timer = { .run = on_timer, .arg = driver },
		.progressed = progressed,
		.arg = arg,
	};
	WSE_ASSERT(driver->multi);
	curl_multi_setopt(driver->multi, CURLMOPT_SOCKETFUNCTION, on_interest);
	curl_multi_setopt(driver->multi, CURLMOPT_SOCKETDATA, driver);
	curl_multi_setopt(driver->multi, CURLMOPT_TIMERFUNCTION, on_timeout_change);
	curl_multi_setopt(driver->multi, CURLMOPT_TIMERDATA, driver);
	return driver;
}

void wse_driver_free(wse_driver **driver_p)
{
	wse_driver *driver = *driver_p;
	if (!driver)
		return;
	curl_multi_cleanup(driver->multi);
	for (int fd = 0; fd < driver->watch_room; fd++)
		wse_driver_forget_socket(driver, fd);
	free(driver->watches);
	wse_timer_cancel(driver->loop, &driver->timer);
	free(driver);
	*driver_p = NULL;
}

/* libcurl asks to be called at once. The kick sees to that, and has it state its timeout again. */
void wse_driver_add(wse_driver *driver, CURL *transfer)
{
	driver->adding = true;
	WSE_ASSERT(curl_multi_add_handle(driver->multi, transfer) == CURLM_OK);
	driver->adding = false;
}

void wse_driver_kick(wse_driver *driver)
{
	act(driver, CURL_SOCKET_TIMEOUT, 0);
}

CURL *wse_driver_next_ended(wse_driver *driver, CURLcode *result_r)
{
	int left = 0;
	const CURLMsg *message = curl_multi_info_read(driver->multi, &left);
	if (!message)
		return NULL;
	*result_r = message->data.result;
	return message->easy_handle;
}

void wse_driver_remove(wse_driver *driver, CURL *transfer)
{
	curl_multi_remove_handle(driver->multi, transfer);
}

void wse_driver_keep_socket(wse_driver *driver, curl_socket_t fd)
{
	get_watch(driver, fd)->kept = true;
}

/*
 * libcurl may close a socket that failed to connect without saying so. If the next one gets the
 * same number, libcurl believes that it is still watched, though epoll has dropped it.
 */
void wse_driver_adopt_socket(wse_driver *driver, curl_socket_t fd)
{
	watch *watched = find_watch(driver, fd);
	if (watched && watched->event)
		arm(watched, event_get_events(watched->event));
}
