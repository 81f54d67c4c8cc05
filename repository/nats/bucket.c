#include "repository/nats/bucket.h"

#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "base/uuid.h"
#include "repository/nats/jetstream.h"
#include "repository/nats/key.h"

#define FORMAT "1"
#define FORMAT_NOTE "wsevent.format"
#define BARRIER_NOTE "wsevent.barrier"
/* A claim's subject is the key's, this, and a UUID. */
#define CLAIM ".by."
#define OPERATION "KV-Operation"

static wse_status check_format(const wse_bucket *bucket, wse_error *err)
{
	char *subject = wse_strf("%s" FORMAT_NOTE, bucket->prefix);
	wse_jetstream_message note;
	wse_status status = wse_jetstream_get(bucket->nats, bucket->stream,
	                                      &(wse_jetstream_query){ subject, 0 }, 1, &note, err);
	if (status == WSE_OK && !note.sequence)
		status = wse_bucket_note(bucket, FORMAT_NOTE, wse_span_of(FORMAT), NULL, err);
	else if (status == WSE_OK && !wse_span_equals(wse_text_span(&note.data), FORMAT))
		status = wse_fail(
			err, WSE_UNSUPPORTED,
			"a newer wsevent wrote %s, in format %.20s; this one reads format " FORMAT,
			bucket->stream, wse_text_span(&note.data).data);
	wse_jetstream_message_free(&note);
	free(subject);
	return status;
}

wse_status wse_bucket_open(wse_bucket *bucket, wse_nats *nats, const char *purpose,
                           bool feeds_values, wse_error *err)
{
	const char *name = wse_nats_name(nats);
	*bucket = (wse_bucket){
		.nats = nats,
		.stream = wse_strf("KV_wsevent-%s-%s", name, purpose),
		.prefix = wse_strf("$KV.wsevent-%s-%s.", name, purpose),
		.feed = wse_strf("wsevent.%s.changed.%s.>", name, purpose),
	};
	json_t *config = json_pack("{ss s[s+] si ss s{ss+ ss sb}}", "name", bucket->stream,
	                           "subjects", bucket->prefix, ">", "max_msgs_per_subject", 1,
	                           "discard", "new", "republish", "src", bucket->prefix, ">",
	                           "dest", bucket->feed, "headers_only", !feeds_values);
	WSE_TRY(wse_jetstream_ensure(nats, config, NULL, err));
	int64_t began = wse_nats_ms();
	while (check_format(bucket, err) != WSE_OK)
		if (!wse_jetstream_may_retry(err, began))
			return err->status;
	return WSE_OK;
}

void wse_bucket_close(wse_bucket *bucket)
{
	free(bucket->stream);
	free(bucket->prefix);
	free(bucket->feed);
	*bucket = (wse_bucket){ 0 };
}

static wse_status prepare(const wse_bucket *bucket, const wse_bucket_change *change,
                          wse_nats_message *message, wse_error *err)
{
	static const char *const removal[] = { OPERATION, "DEL", NULL };
	char *subject;
	WSE_TRY(wse_key_subject(bucket->prefix, change->key, &subject, err));
	if (change->value)
		*message = (wse_nats_message){ subject, NULL, *change->value };
	else
		*message = (wse_nats_message){ subject, removal, wse_span_of("") };
	return WSE_OK;
}

wse_status wse_bucket_write(const wse_bucket *bucket, const wse_bucket_change *changes,
                            size_t count, wse_error *err)
{
	if (count == 0)
		return WSE_OK;
	wse_nats_message *messages = wse_alloc(count * sizeof(*messages));
	wse_status status = WSE_OK;
	for (size_t i = 0; i < count && status == WSE_OK; i++)
		status = prepare(bucket, &changes[i], &messages[i], err);
	if (status == WSE_OK)
		status = wse_jetstream_store(bucket->nats, messages, count, NULL, err);
	for (size_t i = 0; i < count; i++)
		free((void *)messages[i].subject);
	free(messages);
	return status;
}

wse_status wse_bucket_note(const wse_bucket *bucket, const char *name, wse_span value,
                           uint64_t *sequence_r, wse_error *err)
{
	char *subject = wse_strf("%s%s", bucket->prefix, name);
	wse_nats_message message = { .subject = subject, .data = value };
	wse_status status = wse_jetstream_store(bucket->nats, &message, 1, sequence_r, err);
	free(subject);
	return status;
}

wse_status wse_bucket_claim(const wse_bucket *bucket, const char *key, wse_span value,
                            uint64_t *sequence_r, wse_error *err)
{
	char *token;
	WSE_TRY(wse_key_subject("", key, &token, err));
	char *name = wse_strf("%s" CLAIM "%s", token, wse_uuid_new().text);
	wse_status status = wse_bucket_note(bucket, name, value, sequence_r, err);
	free(name);
	free(token);
	return status;
}

wse_status wse_bucket_barrier(const wse_bucket *bucket, uint64_t *sequence_r, wse_error *err)
{
	return wse_bucket_note(bucket, BARRIER_NOTE, wse_span_of(""), sequence_r, err);
}

static wse_bucket_entry *add_entry(const wse_bucket *bucket, const char *subject, uint64_t sequence,
                                   wse_bucket_entry **list)
{
	const char *token = subject + WSE_MIN(strlen(bucket->prefix), strlen(subject));
	wse_bucket_entry *entry = WSE_NEW(wse_bucket_entry);
	entry->sequence = sequence;
	const char *claim = strstr(token, CLAIM);
	char *head = wse_strndup(token, claim ? (size_t)(claim - token) : strlen(token));
	entry->key = wse_key_of(head);
	free(head);
	entry->is_claim = claim != NULL;
	entry->is_note = !entry->key;
	if (entry->is_note)
		entry->key = wse_strdup(token);
	DL_APPEND(*list, entry);
	return entry;
}

static void add_stored(const wse_bucket *bucket, const char *subject,
                       const wse_jetstream_message *message, bool with_value,
                       wse_bucket_entry **list)
{
	wse_bucket_entry *entry = add_entry(bucket, subject, message->sequence, list);
	entry->is_marker =
		strstr(wse_text_span(&message->headers).data, "\n" OPERATION ":") != NULL;
	if (with_value)
		wse_text_add_span(&entry->value, wse_text_span(&message->data));
}

void wse_bucket_read_feed(const wse_bucket *bucket, natsMsg *message, wse_bucket_entry **list)
{
	const char *subject = wse_nats_header(message, "Nats-Subject");
	const char *sequence = wse_nats_header(message, "Nats-Sequence");
	if (!subject || !sequence)
		return;
	wse_bucket_entry *entry = add_entry(bucket, subject, strtoull(sequence, NULL, 10), list);
	entry->is_marker = wse_nats_header(message, OPERATION) != NULL;
	if (wse_nats_data(message).size)
		wse_text_add_span(&entry->value, wse_nats_data(message));
}

void wse_bucket_free_entries(wse_bucket_entry **list)
{
	while (*list) {
		wse_bucket_entry *entry = *list;
		*list = entry->next;
		wse_text_free(&entry->value);
		free(entry->key);
		free(entry);
	}
}

wse_status wse_bucket_get(const wse_bucket *bucket, char *const *keys, size_t count,
                          wse_bucket_entry **list, wse_error *err)
{
	char *subjects[WSE_BUCKET_READS_AT_ONCE] = { 0 };
	wse_jetstream_query queries[WSE_BUCKET_READS_AT_ONCE] = { 0 };
	wse_jetstream_message messages[WSE_BUCKET_READS_AT_ONCE];
	WSE_ASSERT(count <= WSE_COUNT(queries));
	wse_status status = WSE_OK;
	for (size_t i = 0; i < count && status == WSE_OK; i++) {
		status = wse_key_subject(bucket->prefix, keys[i], &subjects[i], err);
		queries[i].subject = subjects[i];
	}
	if (status == WSE_OK)
		status = wse_jetstream_get(bucket->nats, bucket->stream, queries, count, messages,
		                           err);
	for (size_t i = 0; i < count; i++) {
		if (status == WSE_OK) {
			add_stored(bucket, subjects[i], &messages[i], true, list);
			wse_jetstream_message_free(&messages[i]);
		}
		free(subjects[i]);
	}
	return status;
}

/* Most sequences were overwritten, so each read asks for the next entry in a range of its own. */
struct scan {
	wse_jetstream_query queries[WSE_BUCKET_READS_AT_ONCE];
	uint64_t lasts[WSE_BUCKET_READS_AT_ONCE];
	size_t count;
};

static void add_range(struct scan *scan, uint64_t first, uint64_t last)
{
	scan->queries[scan->count] = (wse_jetstream_query){ ">", first };
	scan->lasts[scan->count++] = last;
}

static void split_ranges(struct scan *scan)
{
	for (size_t i = 0, count = scan->count; i < count && scan->count < WSE_COUNT(scan->lasts);
	     i++) {
		uint64_t half = (scan->lasts[i] - scan->queries[i].from + 1) / 2;
		if (half == 0)
			continue;
		add_range(scan, scan->lasts[i] - half + 1, scan->lasts[i]);
		scan->lasts[i] -= half;
	}
}

static wse_status scan_once(const wse_bucket *bucket, struct scan *scan, bool with_values,
                            wse_bucket_entry **list, wse_error *err)
{
	wse_jetstream_message messages[WSE_BUCKET_READS_AT_ONCE];
	WSE_TRY(wse_jetstream_get(bucket->nats, bucket->stream, scan->queries, scan->count,
	                          messages, err));
	struct scan rest = { 0 };
	wse_status status = WSE_OK;
	for (size_t i = 0; i < scan->count; i++) {
		uint64_t found = messages[i].sequence;
		if (!found) /* the barrier must be there, or a later one */
			status = wse_fail(err, WSE_UNAVAILABLE,
			                  "NATS is away: the leader of %s is behind",
			                  bucket->stream);
		else if (found <= scan->lasts[i])
			add_stored(bucket, messages[i].subject, &messages[i], with_values, list);
		if (found && found < scan->lasts[i])
			add_range(&rest, found + 1, scan->lasts[i]);
		wse_jetstream_message_free(&messages[i]);
	}
	*scan = rest;
	return status;
}

wse_status wse_bucket_scan(const wse_bucket *bucket, uint64_t first, uint64_t last,
                           bool with_values, wse_bucket_entry **list, wse_error *err)
{
	struct scan scan = { 0 };
	for (add_range(&scan, first, last); scan.count; split_ranges(&scan))
		WSE_TRY(scan_once(bucket, &scan, with_values, list, err));
	return WSE_OK;
}

bool wse_bucket_ends_at(const wse_bucket *bucket, uint64_t sequence)
{
	wse_jetstream_message next;
	wse_error err;
	wse_jetstream_query query = { ">", sequence + 1 };
	bool ends =
		wse_jetstream_get(bucket->nats, bucket->stream, &query, 1, &next, &err) == WSE_OK &&
		!next.sequence;
	wse_jetstream_message_free(&next);
	return ends;
}
