/*
 * JetStream's API. libnats has its own, but that is tied to one connection and asks one thing at a
 * time. Only a stream's leader answers these calls.
 */
#ifndef WSE_REPOSITORY_NATS_JETSTREAM_H
#define WSE_REPOSITORY_NATS_JETSTREAM_H

#include <jansson.h>

#include "repository/nats/connection.h"

/*
 * Reads an answer of the API, or an acknowledgement. A refusal is WSE_NOT_FOUND (stream, consumer
 * or message), WSE_CONFLICT (expected sequence), WSE_TOO_LARGE, WSE_FULL, WSE_UNAVAILABLE or
 * WSE_FAILED. `json_r` may be NULL.
 */
wse_status wse_jetstream_read(const natsMsg *answer, json_t **json_r, wse_error *err);
/* Asks $JS.API.<verb>.<stream>, as with "STREAM.INFO". It takes `request`, which may be NULL. */
wse_status wse_jetstream_call(wse_nats *nats, const char *verb, const char *stream, json_t *request,
                              int64_t ms, json_t **json_r, wse_error *err);

/*
 * Makes the stream unless it is there, in files and with the replicas of the settings, and waits
 * for it to have a leader. It takes `config`. `info_r`, which may be NULL, gets its STREAM.INFO.
 */
wse_status wse_jetstream_ensure(wse_nats *nats, json_t *config, json_t **info_r, wse_error *err);
/* For use while starting: pauses, and is true, if the failure may pass and there is still time. */
bool wse_jetstream_may_retry(const wse_error *err, int64_t began);

/* In order, many at a time. `sequences_r` may be NULL. A failure may leave any stored. */
wse_status wse_jetstream_store(wse_nats *nats, const wse_nats_message *messages, size_t count,
                               uint64_t *sequences_r, wse_error *err);
/* Leaves no trace of them. `absent_r`, which may be NULL, counts those that had gone already. */
wse_status wse_jetstream_delete(wse_nats *nats, const char *stream, const uint64_t *sequences,
                                size_t count, size_t *absent_r, wse_error *err);

typedef struct {
	uint64_t sequence; /* 0: there is no such message */
	char *subject;
	wse_text headers; /* as on the wire */
	wse_text data;
} wse_jetstream_message;

/* With `from`, the first from there on whose subject matches; with 0, the subject's last. */
typedef struct {
	const char *subject;
	uint64_t from;
} wse_jetstream_query;

/* Asks for all at once. After a failure there is nothing to free. */
wse_status wse_jetstream_get(wse_nats *nats, const char *stream, const wse_jetstream_query *queries,
                             size_t count, wse_jetstream_message *messages_r, wse_error *err);
void wse_jetstream_message_free(wse_jetstream_message *message);

#endif
