#include "tests/bench/ledger.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "tests/bench/http.h"

#define OPENING "<Reading xmlns=\"" EVENT_NS "\"><Number>"
#define AFTER_NUMBER "</Number><Level>"
#define CLOSING "</Note></Reading>"

enum {
	DIGITS = 10,
	SENSORS = 8
};

struct ledger {
	size_t streams;
	size_t events;
	size_t *next;
	atomic_size_t count;
	_Atomic double latest;
};

static wse_text pattern;

__attribute__((constructor)) static void make_pattern(void)
{
	wse_text_addf(&pattern, OPENING "%0*d" AFTER_NUMBER "1</Level>", DIGITS, 0);
	for (int i = 0; i < SENSORS; i++)
		wse_text_addf(&pattern, "<Sensor name=\"inlet-%d\" unit=\"C\">2%d.5</Sensor>", i,
		              i);
	wse_text_add(&pattern, "<Note>");
	for (size_t i = 0; pattern.size < EVENT_SIZE - strlen(CLOSING); i++)
		wse_text_add_span(&pattern, (wse_span){ &"all is well "[i % 12], 1 });
	wse_text_add(&pattern, CLOSING);
}

void event_add(wse_text *text, size_t number)
{
	wse_text_add_span(text, wse_text_span(&pattern));
	char *digits = text->data + text->size - EVENT_SIZE + strlen(OPENING);
	if (number == 0)
		digits[DIGITS + strlen(AFTER_NUMBER)] = '9';
	for (char *digit = digits + DIGITS - 1; number; number /= 10)
		*digit-- = (char)('0' + number % 10);
}

ledger *ledger_new(size_t streams, size_t events)
{
	ledger *book = WSE_NEW(ledger);
	book->streams = streams;
	book->events = events;
	book->next = wse_alloc(streams * sizeof(*book->next));
	return book;
}

void ledger_free(ledger **book)
{
	free((*book)->next);
	free(*book);
	*book = NULL;
}

static void expect_next(ledger *book, size_t stream, size_t number)
{
	if (stream >= book->streams || number >= book->events)
		die("stream %zu got event %zu, which was not meant for it", stream, number);
	if (number != book->next[stream])
		die("stream %zu got event %zu in place of %zu", stream, number, book->next[stream]);
	book->next[stream]++;
}

void ledger_record(ledger *book, size_t stream, wse_span message)
{
	const char *end = message.data + message.size;
	size_t count = 0;
	for (wse_span digits; (digits = element_text(message, "<Number>")).data; count++) {
		expect_next(book, stream, strtoul(digits.data, NULL, 10));
		/* No other event can begin within most of this one's length. */
		message.data = digits.data + EVENT_SIZE - strlen(OPENING);
		if (message.data > end)
			die("stream %zu got an event that was cut short", stream);
		message.size = (size_t)(end - message.data);
	}
	book->latest = now();
	book->count += count;
}

size_t ledger_count(const ledger *book)
{
	return book->count;
}

double ledger_await(const ledger *book, size_t count)
{
	double began = now();
	while (book->count < count) {
		if (now() - WSE_MAX(began, book->latest) > PATIENCE)
			die("only %zu of %zu events arrived", ledger_count(book), count);
		usleep(3000);
	}
	return book->latest;
}

double ledger_await_all(const ledger *book)
{
	return ledger_await(book, book->streams * book->events);
}
