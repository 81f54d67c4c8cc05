#include "repository/nats/pool/stream.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define STATE_MS 1000
#define DELETES_AT_ONCE 256

static uint64_t number_in(const json_t *object, const char *key)
{
	return (uint64_t)json_integer_value(json_object_get(object, key));
}

static wse_status read_state(const wse_stream *stream, const json_t *info,
                             wse_stream_state *state_r, wse_error *err)
{
	/* Any replica answers while there is no leader. */
	const json_t *cluster = json_object_get(info, "cluster");
	if (json_object_get(cluster, "replicas") && !json_object_get(cluster, "leader"))
		return wse_fail(err, WSE_UNAVAILABLE, "NATS is away: the stream %s has no leader",
		                stream->name);
	const json_t *state = json_object_get(info, "state");
	const char *description =
		json_string_value(json_object_get(json_object_get(info, "config"), "description"));
	uint64_t next = number_in(state, "last_seq") + 1;
	uint64_t first = number_in(state, "messages") ? number_in(state, "first_seq") : next;
	state_r->extent = (wse_pool_extent){ first, next, number_in(state, "bytes") };
	wse_copy_cut(state_r->description, sizeof(state_r->description),
	             description ? description : "");
	return WSE_OK;
}

wse_status wse_stream_ask(const wse_stream *stream, wse_stream_state *state_r, wse_error *err)
{
	char *subject = wse_strf("$JS.API.STREAM.INFO.%s", stream->name);
	wse_nats_message request = { .subject = subject, .data = wse_span_of("") };
	natsMsg *answer = NULL;
	json_t *info = NULL;
	wse_status status = wse_nats_request(stream->nats, &request, 1, STATE_MS, &answer, err);
	if (status == WSE_OK)
		status = wse_jetstream_read(answer, &info, err);
	if (status == WSE_OK)
		status = read_state(stream, info, state_r, err);
	if (status == WSE_NOT_FOUND) /* also said by servers that are still starting */
		status = wse_fail(err, WSE_UNAVAILABLE, "NATS has no stream %s", stream->name);
	json_decref(info);
	natsMsg_Destroy(answer);
	free(subject);
	return status;
}

static wse_status read_deletion(const natsMsg *answer, size_t *absent, wse_error *err)
{
	wse_status status = wse_jetstream_read(answer, NULL, err);
	bool is_absent = status != WSE_OK &&
	                 (strstr(err->text, "no message found") || strstr(err->text, " not found"));
	*absent += is_absent;
	return is_absent ? WSE_OK : status;
}

static wse_status delete_some(const wse_stream *stream, const uint64_t *sequences, size_t count,
                              size_t *absent, wse_error *err)
{
	char *subject = wse_strf("$JS.API.STREAM.MSG.DELETE.%s", stream->name);
	char bodies[DELETES_AT_ONCE][48];
	wse_nats_message requests[DELETES_AT_ONCE];
	natsMsg *answers[DELETES_AT_ONCE];
	for (size_t i = 0; i < count; i++) {
		snprintf(bodies[i], sizeof(bodies[i]), "{\"seq\":%" PRIu64 ",\"no_erase\":true}",
		         sequences[i]);
		requests[i] = (wse_nats_message){ subject, NULL, wse_span_of(bodies[i]) };
	}
	wse_status status =
		wse_nats_request(stream->nats, requests, count, WSE_NATS_PATIENCE_MS, answers, err);
	for (size_t i = 0; i < count; i++) {
		if (status == WSE_OK)
			status = read_deletion(answers[i], absent, err);
		natsMsg_Destroy(answers[i]);
	}
	free(subject);
	return status;
}

/*
 * One by one, and never by a purge: a nats-server 2.9.10 that restarts replays a purge as one of
 * every message that the stream then held.
 */
wse_status wse_stream_delete(const wse_stream *stream, const uint64_t *sequences, size_t count,
                             size_t *absent_r, wse_error *err)
{
	*absent_r = 0;
	for (size_t done = 0; done < count; done += DELETES_AT_ONCE)
		WSE_TRY(delete_some(stream, sequences + done,
		                    WSE_MIN(count - done, DELETES_AT_ONCE), absent_r, err));
	return WSE_OK;
}

wse_stored *wse_stream_unwrap(natsMsg *message)
{
	const char *sequence = message ? wse_nats_header(message, "Nats-Sequence") : NULL;
	const char *subject = sequence ? wse_nats_header(message, "Nats-Subject") : NULL;
	return subject ? wse_stored_new(strtoull(sequence, NULL, 10), subject,
	                                wse_nats_data(message))
	               : NULL;
}
