/* The events that trials send, and the check that each arrives once and in order. */
#ifndef BENCH_LEDGER_H
#define BENCH_LEDGER_H

#include "tests/bench/support.h"

#define EVENT_NS "urn:example:bench"
#define EVENT_SIZE 1024
/* True of event 0 alone. */
#define FIRST_EVENT_XPATH "b:Level = 9"

/* Adds EVENT_SIZE bytes of XML. */
void event_add(wse_text *text, size_t number);

typedef struct ledger ledger;

/* Each stream must get events 0 to `events` - 1. One thread records; any may wait. */
ledger *ledger_new(size_t streams, size_t events);
void ledger_free(ledger **book);

/* Takes note of every event in a message. Dies at one that is not the stream's next. */
void ledger_record(ledger *book, size_t stream, wse_span message);
size_t ledger_count(const ledger *book);
/* Returns once that many have arrived on all streams together, with the time of the latest. */
double ledger_await(const ledger *book, size_t count);
double ledger_await_all(const ledger *book);

#endif
