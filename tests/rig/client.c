#include "tests/rig/client.h"

#include <curl/curl.h>

#include "base/xml.h"

typedef struct {
	wse_text head;
	wse_text body;
} received;

static size_t take_body(char *bytes, WSE_UNUSED size_t one, size_t size, void *arg)
{
	received *answer = arg;

	wse_text_add_span(&answer->body, (wse_span){ bytes, size });
	return size;
}

/* Only the last answer counts, not a challenge or "100 Continue" before it. */
static size_t take_header(char *bytes, WSE_UNUSED size_t one, size_t size, void *arg)
{
	received *answer = arg;

	if (wse_starts_with(bytes, "HTTP/"))
		wse_text_free(&answer->head);
	wse_text_add_span(&answer->head, (wse_span){ bytes, size });
	return size;
}

static void set_caller(CURL *curl, const rig_caller *as)
{
	if (as->user) {
		curl_easy_setopt(curl, CURLOPT_USERNAME, as->user);
		curl_easy_setopt(curl, CURLOPT_PASSWORD, as->password);
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH,
		                 as->digest ? CURLAUTH_DIGEST : CURLAUTH_BASIC);
	}
	if (as->trust)
		curl_easy_setopt(curl, CURLOPT_CAINFO, as->trust->cert);
	if (as->certificate) {
		curl_easy_setopt(curl, CURLOPT_SSLCERT, as->certificate->cert);
		curl_easy_setopt(curl, CURLOPT_SSLKEY, as->certificate->key);
	}
}

static void set_target(CURL *curl, const wse_rig *rig, const rig_request *request)
{
	const char *base = request->as.url ? request->as.url : rig_url(rig);

	if (request->as.control) {
		base = "http://localhost";
		curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, rig_state(rig, "control.sock"));
	}
	curl_easy_setopt(curl, CURLOPT_URL, test_format("%s%s", base, request->path));
	curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(curl, CURLOPT_NOBODY, (long)wse_same(request->method, "HEAD"));
}

/* Returns the headers, to be freed after the call. */
static struct curl_slist *set_content(CURL *curl, const rig_request *request)
{
	struct curl_slist *headers = curl_slist_append(
		NULL, test_format("Content-Type:%s", request->type ? request->type : ""));

	for (const char *const *header = request->headers; header && *header; header++)
		headers = curl_slist_append(headers, *header);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	if (request->body) {
		size_t size = request->size ? request->size : strlen(request->body);
		curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)size);
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
	}
	return headers;
}

static wse_rig_message *perform(CURL *curl)
{
	received answer = { 0 };

	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TEST_PATIENCE_MS);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, &answer);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &answer);

	CURLcode result = curl_easy_perform(curl);
	wse_span head = result == CURLE_OK ? wse_text_span(&answer.head)
	                                   : wse_span_of(curl_easy_strerror(result));
	wse_rig_message *message = rig_message_new(head, wse_text_span(&answer.body));
	wse_text_free(&answer.head);
	wse_text_free(&answer.body);
	return message;
}

const wse_rig_message *rig_call(const wse_rig *rig, const rig_request *request)
{
	CURL *curl = curl_easy_init();

	set_target(curl, rig, request);
	set_caller(curl, &request->as);

	struct curl_slist *headers = set_content(curl, request);
	wse_rig_message *answer = perform(curl);
	curl_easy_cleanup(curl);
	curl_slist_free_all(headers);
	return rig_message_keep(answer);
}

json_t *rig_get_json(const wse_rig *rig, const char *path)
{
	const wse_rig_message *answer = rig_http(rig, "GET", path, .as.control = true);

	if (!EXPECT_STATUS(answer, 200))
		test_abandon();
	return rig_json(answer);
}

static void add_parameter(wse_text *path, const char *name, const char *value)
{
	if (!value)
		return;

	char *escaped = curl_easy_escape(NULL, value, 0);
	wse_text_addf(path, "%c%s=%s", strchr(path->data, '?') ? '&' : '?', name, escaped);
	curl_free(escaped);
}

const wse_rig_message *rig_publish(const wse_rig *rig, const char *source,
                                   const rig_publication *publication)
{
	wse_text path = { 0 };

	wse_text_addf(&path, "/sources/%s/events", source);
	add_parameter(&path, "subject", publication->subject);
	add_parameter(&path, "action", publication->action);
	return rig_http(rig, "POST", test_keep(wse_text_take(&path)), .body = publication->body,
	                .type = publication->type ? publication->type : "application/xml",
	                .as.control = true);
}

const char *rig_numbers(long first, long last)
{
	wse_text batch = { 0 };

	wse_text_add(&batch, "<Batch xmlns='" WSE_NS "'>");
	for (long number = first; number <= last; number++)
		wse_text_addf(&batch, "<N>%ld</N>", number);
	wse_text_add(&batch, "</Batch>");
	return test_keep(wse_text_take(&batch));
}
