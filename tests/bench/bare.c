/* What the machine does with nothing in the way. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/bench/stage.h"
#include "tests/bench/trial.h"

#define FOLDER "files"

enum {
	POSTS = 50000,
	FILES = 1000,
	EVENTS_AT_ONCE = 128
};

typedef struct {
	http_client client;
	char *path;
	wse_text envelope;
	size_t head_size;
	size_t sent;
} poster;

static void open_poster(poster *self, const sink *receiver, size_t stream, int epoll)
{
	self->client = http_connect(sink_port(receiver));
	self->path = wse_strf("/%zu", stream);
	envelope_push_head(&self->envelope);
	self->head_size = self->envelope.size;
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = self };
	check_call(epoll_ctl(epoll, EPOLL_CTL_ADD, self->client.fd, &event) == 0, "epoll_ctl");
}

static void close_poster(poster *self)
{
	http_close(&self->client);
	wse_text_free(&self->envelope);
	free(self->path);
}

static void post_next(poster *self)
{
	wse_text_resize(&self->envelope, self->head_size);
	event_add(&self->envelope, self->sent++);
	wse_text_add(&self->envelope, ENVELOPE_TAIL);
	http_send(&self->client, self->path, SOAP_TYPE, wse_text_span(&self->envelope));
}

static void post_all(poster *posters, size_t count, size_t each, int epoll)
{
	for (size_t i = 0; i < count; i++)
		post_next(&posters[i]);
	for (size_t answered = 0; answered < count * each;) {
		/* A single connection needs no epoll, and is faster without. */
		struct epoll_event events[EVENTS_AT_ONCE];
		events[0].data.ptr = posters;
		int ready = count == 1 ? 1 : epoll_wait(epoll, events, EVENTS_AT_ONCE, -1);
		for (int i = 0; i < ready; i++, answered++) {
			poster *self = events[i].data.ptr;
			http_receive(&self->client);
			if (self->sent < each)
				post_next(self);
		}
	}
}

/* The CPU figure is that of both ends. */
figures bare_posts(size_t connections)
{
	size_t each = scaled(connections == 1 ? POSTS : 2 * POSTS / connections);
	ledger *book = ledger_new(connections, each);
	sink *receiver = sink_start(book, false);
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	poster *posters = wse_alloc(connections * sizeof(poster));
	for (size_t i = 0; i < connections; i++)
		open_poster(&posters[i], receiver, i, epoll);

	stopwatch watch = stopwatch_start(getpid());
	post_all(posters, connections, each, epoll);
	figures result = stopwatch_read(&watch, connections * each, ledger_await_all(book));

	for (size_t i = 0; i < connections; i++)
		close_poster(&posters[i]);
	free(posters);
	close(epoll);
	sink_stop(&receiver);
	ledger_free(&book);
	return result;
}

static void write_synced(int folder, size_t number, wse_span content)
{
	char *name = wse_strf("%zu.xml", number);
	int file = openat(folder, "draft", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	check_call(file >= 0 && write(file, content.data, content.size) == (ssize_t)content.size &&
	                   fsync(file) == 0 && close(file) == 0 &&
	                   renameat(folder, "draft", folder, name) == 0 && fsync(folder) == 0,
	           "writing a file");
	free(name);
}

figures bare_synced_files(size_t count WSE_UNUSED)
{
	check_call(mkdir(FOLDER, 0700) == 0, FOLDER);
	int folder = open(FOLDER, O_RDONLY | O_CLOEXEC);
	check_call(folder >= 0, FOLDER);
	wse_text content = { 0 };
	event_add(&content, 0);

	size_t files = scaled(FILES);
	stopwatch watch = stopwatch_start(getpid());
	for (size_t i = 0; i < files; i++)
		write_synced(folder, i, wse_text_span(&content));
	figures result = stopwatch_read(&watch, files, now());

	wse_text_free(&content);
	close(folder);
	remove_tree(FOLDER);
	return result;
}

struct synced_log {
	int file;
	ledger *book;
};

static void write_and_sync(void *arg, size_t number)
{
	const struct synced_log *log = arg;
	wse_text event = { 0 };
	event_add(&event, number);
	check_call(pwrite(log->file, event.data, event.size, 0) == (ssize_t)event.size &&
	                   fdatasync(log->file) == 0,
	           "writing a file");
	ledger_record(log->book, 0, wse_text_span(&event));
	wse_text_free(&event);
}

/* The least that durability can cost: one event, written over the last, and synced. */
figures bare_sync_delay(size_t events)
{
	struct synced_log log = { open(FOLDER, O_WRONLY | O_CREAT | O_CLOEXEC, 0600),
		                  ledger_new(1, scaled(events)) };
	check_call(log.file >= 0, FOLDER);
	figures result = measure_delay(getpid(), log.book, scaled(events), write_and_sync, &log);
	close(log.file);
	unlink(FOLDER);
	ledger_free(&log.book);
	return result;
}
