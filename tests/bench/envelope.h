/* The WS-Management messages that the benchmark writes. Each function replaces the text. */
#ifndef BENCH_ENVELOPE_H
#define BENCH_ENVELOPE_H

#include "tests/bench/support.h"

#define SOURCE_NAME "bench"
#define SOURCE_URI "urn:example:bench/source"

typedef enum {
	MODE_PUSH,
	MODE_EVENTS,
	MODE_PULL
} delivery_mode;

typedef struct {
	delivery_mode mode;
	const char *notify_to;
	const char *subject; /* or NULL */
	const char *xpath;   /* or NULL */
} subscription;

void envelope_subscribe(wse_text *text, const subscription *wanted);
void envelope_pull(wse_text *text, const char *context);
void envelope_ack(wse_text *text, wse_span message_id);
/* What a Push delivery looks like, up to the event and after it. */
void envelope_push_head(wse_text *text);
#define ENVELOPE_TAIL "</s:Body></s:Envelope>"

#endif
