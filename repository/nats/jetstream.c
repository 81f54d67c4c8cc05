#include "repository/nats/jetstream.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"

/* Servers that have just started need an election or two. */
#define STARTING_MS 30000
#define RETRY_MS 100
#define MAX_UNACKNOWLEDGED 512
#define DELETES_AT_ONCE 256
/* Refusals by servers that are newer than libnats. */
#define DUPLICATE_IN_PROCESS 10158
#define TOO_MANY_REQUESTS 10167

static const char *words_of(const json_t *error)
{
	const char *words = json_string_value(json_object_get(error, "description"));
	return words ? words : "no reason given";
}

static wse_status status_of_refusal(const json_t *error)
{
	switch (json_integer_value(json_object_get(error, "err_code"))) {
	case JSStreamNotFoundErr:
	case JSConsumerNotFoundErr:
	case JSNoMessageFoundErr:
		return WSE_NOT_FOUND;
	case JSStreamWrongLastSequenceErr:
	case JSStreamNameExistErr:
		return WSE_CONFLICT;
	case JSStreamMessageExceedsMaximumErr:
		return WSE_TOO_LARGE;
	case JSAccountResourcesExceededErr:
	case JSInsufficientResourcesErr:
	case JSStorageResourcesExceededErr:
		return WSE_FULL;
	case JSStreamStoreFailedErr: /* at one of the stream's limits, or while a server stops */
		return strstr(words_of(error), "maximum") ? WSE_FULL : WSE_UNAVAILABLE;
	case DUPLICATE_IN_PROCESS:
	case TOO_MANY_REQUESTS:
	case JSClusterNoPeersErr:
	case JSStreamOfflineErr:
		return WSE_UNAVAILABLE;
	case JSNotEnabledErr:
	case JSNotEnabledForAccountErr:
		return WSE_FAILED;
	default:
		return json_integer_value(json_object_get(error, "code")) == 503 ? WSE_UNAVAILABLE
		                                                                 : WSE_FAILED;
	}
}

wse_status wse_jetstream_read(const natsMsg *answer, json_t **json_r, wse_error *err)
{
	wse_span data = wse_nats_data(answer);
	json_t *json = json_loadb(data.data, data.size, 0, NULL);
	const json_t *error = json_object_get(json, "error");
	wse_status status = error ? status_of_refusal(error) : WSE_OK;
	if (!json_is_object(json))
		status = wse_fail(err, WSE_FAILED, "an answer from NATS is not JetStream's");
	else if (error)
		wse_fail(err, status, "%s: %s",
		         status == WSE_UNAVAILABLE ? "NATS is away" : "NATS refuses",
		         words_of(error));
	if (status == WSE_OK && json_r)
		*json_r = json;
	else
		json_decref(json);
	return status;
}

wse_status wse_jetstream_call(wse_nats *nats, const char *verb, const char *stream, json_t *request,
                              int64_t ms, json_t **json_r, wse_error *err)
{
	char *subject = wse_strf("$JS.API.%s.%s", verb, stream);
	char *body = request ? json_dumps(request, JSON_COMPACT) : NULL;
	wse_nats_message message = { .subject = subject, .data = wse_span_of(body ? body : "") };
	natsMsg *answer;
	wse_status status = wse_nats_request(nats, &message, 1, ms, &answer, err);
	if (status == WSE_OK)
		status = wse_jetstream_read(answer, json_r, err);
	natsMsg_Destroy(answer);
	free(body);
	free(subject);
	json_decref(request);
	return status;
}

bool wse_jetstream_may_retry(const wse_error *err, int64_t began)
{
	if (err->status != WSE_UNAVAILABLE || wse_nats_ms() - began > STARTING_MS)
		return false;
	nats_Sleep(RETRY_MS);
	return true;
}

static wse_status find_or_create(wse_nats *nats, const char *name, json_t *config, json_t **info_r,
                                 wse_error *err)
{
	wse_status status = wse_jetstream_call(nats, "STREAM.INFO", name, NULL,
	                                       WSE_NATS_PATIENCE_MS, info_r, err);
	if (status == WSE_NOT_FOUND)
		status = wse_jetstream_call(nats, "STREAM.CREATE", name, json_incref(config),
		                            WSE_NATS_PATIENCE_MS, info_r, err);
	if (status == WSE_CONFLICT) /* another node was first */
		status = err->status = WSE_UNAVAILABLE;
	return status;
}

static void compare_replicas(const wse_nats *nats, const char *name, const json_t *info)
{
	const json_t *config = json_object_get(info, "config");
	int replicas = (int)json_integer_value(json_object_get(config, "num_replicas"));
	if (replicas < wse_nats_replicas(nats))
		wse_log_line(WSE_WARNING,
		             "the stream %s keeps the replica count that it was made with, %d, and "
		             "not %d",
		             name, replicas, wse_nats_replicas(nats));
}

wse_status wse_jetstream_ensure(wse_nats *nats, json_t *config, json_t **info_r, wse_error *err)
{
	const char *name = json_string_value(json_object_get(config, "name"));
	json_object_set_new(config, "storage", json_string("file"));
	json_object_set_new(config, "num_replicas", json_integer(wse_nats_replicas(nats)));
	json_t *info = NULL;
	int64_t began = wse_nats_ms();
	wse_status status;
	do
		status = find_or_create(nats, name, config, &info, err);
	while (status != WSE_OK && wse_jetstream_may_retry(err, began));

	if (status == WSE_OK)
		compare_replicas(nats, name, info);
	else
		wse_fail(err, status, "cannot open the stream %s: %s", name, err->text);
	if (info_r)
		*info_r = json_incref(info);
	json_decref(info);
	json_decref(config);
	return status;
}

static wse_status read_acknowledgement(const natsMsg *answer, uint64_t *sequence_r, wse_error *err)
{
	json_t *json = NULL;
	WSE_TRY(wse_jetstream_read(answer, &json, err));
	if (sequence_r)
		*sequence_r = (uint64_t)json_integer_value(json_object_get(json, "seq"));
	json_decref(json);
	return WSE_OK;
}

wse_status wse_jetstream_store(wse_nats *nats, const wse_nats_message *messages, size_t count,
                               uint64_t *sequences_r, wse_error *err)
{
	wse_status status = WSE_OK;
	for (size_t done = 0; done < count && status == WSE_OK;) {
		natsMsg *answers[MAX_UNACKNOWLEDGED];
		size_t some = WSE_MIN(count - done, WSE_COUNT(answers));
		status = wse_nats_request(nats, messages + done, some, WSE_NATS_PATIENCE_MS,
		                          answers, err);
		for (size_t i = 0; i < some; i++, done++) {
			if (status == WSE_OK)
				status = read_acknowledgement(
					answers[i], sequences_r ? sequences_r + done : NULL, err);
			natsMsg_Destroy(answers[i]);
		}
	}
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

static wse_status delete_some(wse_nats *nats, const char *stream, const uint64_t *sequences,
                              size_t count, size_t *absent, wse_error *err)
{
	char *subject = wse_strf("$JS.API.STREAM.MSG.DELETE.%s", stream);
	char bodies[DELETES_AT_ONCE][48];
	wse_nats_message requests[DELETES_AT_ONCE];
	natsMsg *answers[DELETES_AT_ONCE];
	for (size_t i = 0; i < count; i++) {
		snprintf(bodies[i], sizeof(bodies[i]), "{\"seq\":%" PRIu64 ",\"no_erase\":true}",
		         sequences[i]);
		requests[i] = (wse_nats_message){ subject, NULL, wse_span_of(bodies[i]) };
	}
	wse_status status =
		wse_nats_request(nats, requests, count, WSE_NATS_PATIENCE_MS, answers, err);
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
wse_status wse_jetstream_delete(wse_nats *nats, const char *stream, const uint64_t *sequences,
                                size_t count, size_t *absent_r, wse_error *err)
{
	size_t absent = 0;
	for (size_t done = 0; done < count; done += DELETES_AT_ONCE)
		WSE_TRY(delete_some(nats, stream, sequences + done,
		                    WSE_MIN(count - done, DELETES_AT_ONCE), &absent, err));
	if (absent_r)
		*absent_r = absent;
	return WSE_OK;
}

static bool decode(const json_t *base64, wse_text *out)
{
	const char *text = json_string_value(base64);
	size_t length = json_string_length(base64);
	if (length < 4)
		return length == 0;
	unsigned char *room = (unsigned char *)wse_text_reserve(out, length);
	int size = EVP_DecodeBlock(room, (const unsigned char *)text, (int)length);
	size -= (text[length - 1] == '=') + (text[length - 2] == '=');
	wse_text_resize(out, (size_t)WSE_MAX(size, 0));
	return size >= 0;
}

static wse_status read_message(const natsMsg *answer, wse_jetstream_message *message,
                               wse_error *err)
{
	json_t *json = NULL;
	wse_status status = wse_jetstream_read(answer, &json, err);
	if (status == WSE_NOT_FOUND) /* a stream that is missing does not show an absent message */
		return strstr(err->text, "no message") ? WSE_OK : (err->status = WSE_UNAVAILABLE);
	WSE_TRY(status);
	const json_t *stored = json_object_get(json, "message");
	message->sequence = (uint64_t)json_integer_value(json_object_get(stored, "seq"));
	message->subject = wse_strdup(json_string_value(json_object_get(stored, "subject")));
	if (!message->subject || !decode(json_object_get(stored, "hdrs"), &message->headers) ||
	    !decode(json_object_get(stored, "data"), &message->data))
		status = wse_fail(err, WSE_FAILED, "an answer from NATS holds no message");
	json_decref(json);
	return status;
}

static char *write_query(const wse_jetstream_query *query)
{
	json_t *json = query->from ? json_pack("{sIss}", "seq", (json_int_t)query->from,
	                                       "next_by_subj", query->subject)
	                           : json_pack("{ss}", "last_by_subj", query->subject);
	char *text = json_dumps(json, JSON_COMPACT);
	json_decref(json);
	return text;
}

/* Not by a direct get, which any replica may answer, however far behind it is. */
wse_status wse_jetstream_get(wse_nats *nats, const char *stream, const wse_jetstream_query *queries,
                             size_t count, wse_jetstream_message *messages_r, wse_error *err)
{
	char *subject = wse_strf("$JS.API.STREAM.MSG.GET.%s", stream);
	wse_nats_message *requests = wse_alloc(count * sizeof(*requests));
	natsMsg **answers = wse_alloc(count * sizeof(natsMsg *));
	for (size_t i = 0; i < count; i++)
		requests[i] =
			(wse_nats_message){ subject, NULL, wse_span_of(write_query(&queries[i])) };
	wse_status status =
		wse_nats_request(nats, requests, count, WSE_NATS_PATIENCE_MS, answers, err);
	for (size_t i = 0; i < count; i++) {
		messages_r[i] = (wse_jetstream_message){ 0 };
		if (status == WSE_OK)
			status = read_message(answers[i], &messages_r[i], err);
		natsMsg_Destroy(answers[i]);
		free((void *)requests[i].data.data);
	}
	for (size_t i = 0; i < count && status != WSE_OK; i++)
		wse_jetstream_message_free(&messages_r[i]);
	free((void *)answers);
	free(requests);
	free(subject);
	return status;
}

void wse_jetstream_message_free(wse_jetstream_message *message)
{
	free(message->subject);
	wse_text_free(&message->headers);
	wse_text_free(&message->data);
	*message = (wse_jetstream_message){ 0 };
}
