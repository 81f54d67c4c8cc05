#include "server/head.h"

#include <curl/curl.h>
#include <stdsoap2.h>

#include "base/memory.h"

#define DIGITS "0123456789"
#define TOKEN "!#$%&'*+-.^_`|~" DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_made_of(const char *text, const char *characters)
{
	return *text && text[strspn(text, characters)] == '\0';
}

static char *lower_case(wse_span text)
{
	char *copy = wse_strndup(text.data, text.size);
	for (char *at = copy; *at; at++)
		*at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
	return copy;
}

char *wse_percent_decode(wse_span text)
{
	/* To libcurl, a size of 0 means that the text ends with a NUL. */
	char *decoded = curl_easy_unescape(NULL, text.size ? text.data : "", (int)text.size, NULL);
	WSE_ASSERT(decoded);
	char *copy = wse_strdup(decoded);
	curl_free(decoded);
	return copy;
}

static bool add_query(wse_fields *query, char *text)
{
	for (char *plus = strchr(text, '+'); plus; plus = strchr(plus, '+'))
		*plus = ' ';
	for (char *pair = strsep(&text, "&"); pair; pair = strsep(&text, "&")) {
		if (!*pair)
			continue;
		if (query->count == WSE_MOST_FIELDS)
			return false;
		char *name = wse_percent_decode(wse_span_of(strsep(&pair, "=")));
		char *value = wse_percent_decode(wse_span_of(pair ? pair : ""));
		wse_fields_add(query, wse_span_of(name), wse_span_of(value));
		free(name);
		free(value);
	}
	return true;
}

static bool read_target(wse_head *head, char *target, wse_refusal *refusal)
{
	head->target = wse_strdup(target);
	if (strstr(target, "%00"))
		return wse_refuse(refusal, 400, "the URL holds a NUL (%%00)");
	char *path = strsep(&target, "?");
	if (target && !add_query(&head->query, target))
		return wse_refuse(refusal, 400, "the URL has more than %d parameters",
		                  WSE_MOST_FIELDS);
	/* RFC 9112, 3.2.2: the absolute form, which proxies send. */
	const char *authority = *path == '/' ? NULL : strstr(path, "://");
	if (authority)
		path = strchrnul(authority + strlen("://"), '/');
	head->path = wse_strdup(*path ? path : "/");
	return true;
}

static bool read_request_line(wse_head *head, char *line, wse_refusal *refusal)
{
	const char *method = strsep(&line, " ");
	char *target = strsep(&line, " ");
	if (!line || !is_made_of(method, TOKEN) || !wse_starts_with(line, "HTTP/"))
		return wse_refuse(refusal, 400,
		                  "the first line is not like \"POST /wsman HTTP/1.1\"");
	head->http_1_0 = strcmp(line, "HTTP/1.0") == 0;
	if (!head->http_1_0 && strcmp(line, "HTTP/1.1") != 0)
		return wse_refuse(refusal, 505, "only HTTP/1.0 and HTTP/1.1 are served");
	head->method = wse_strdup(method);
	return read_target(head, target, refusal);
}

static int keep_header(struct soap *parser, const char *name, const char *value)
{
	wse_fields *headers = parser->user;
	if (!is_made_of(name, TOKEN))
		return SOAP_SYNTAX_ERROR;
	if (headers->count == WSE_MOST_FIELDS)
		return SOAP_OCCURS;
	wse_fields_add(headers, wse_span_of(name), wse_span_of(value));
	return SOAP_OK;
}

/* `text` starts with an empty request line, since gSOAP would cut a real one at 1 KiB. */
static bool read_headers(struct soap *parser, const char *text, wse_head *head,
                         wse_refusal *refusal)
{
	parser->is = text;
	parser->user = &head->headers;
	parser->bufidx = parser->buflen = 0;
	parser->count = 0;
	parser->ahead = 0;
	parser->error = SOAP_OK;
	int outcome = parser->fparse(parser);
	if (outcome == SOAP_OCCURS)
		return wse_refuse(refusal, 431, "there are more than %d headers", WSE_MOST_FIELDS);
	if (outcome == SOAP_HDR)
		return wse_refuse(refusal, 431, "a header is longer than %d bytes",
		                  SOAP_HDRLEN - 1);
	return outcome == SOAP_OK || wse_refuse(refusal, 400, "a header's name is malformed");
}

static bool check_characters(wse_span text, wse_refusal *refusal)
{
	for (size_t i = 0; i < text.size; i++) {
		unsigned char byte = (unsigned char)text.data[i];
		bool ends_line = byte == '\n' || (byte == '\r' && text.data[i + 1] == '\n');
		if ((byte < ' ' && byte != '\t' && !ends_line) || byte == 0x7f)
			return wse_refuse(refusal, 400,
			                  "the request's head holds the control character 0x%02x",
			                  byte);
	}
	return true;
}

/* Where two programs could disagree on which one counts. */
static bool check_repeats(const wse_head *head, wse_refusal *refusal)
{
	static const char *const single[] = {
		"Host",          "Content-Length", "Transfer-Encoding", "Content-Encoding",
		"Authorization", "Origin"
	};
	for (size_t i = 0; i < WSE_COUNT(single); i++) {
		if (wse_fields_count(&head->headers, single[i]) > 1)
			return wse_refuse(refusal, 400, "%s is given more than once", single[i]);
	}
	return true;
}

/* RFC 9112, 6.3. */
static bool read_framing(wse_head *head, wse_refusal *refusal)
{
	const char *length = wse_fields_get(&head->headers, "Content-Length");
	const char *coding = wse_fields_get(&head->headers, "Transfer-Encoding");
	if (length && coding)
		return wse_refuse(refusal, 400,
		                  "Content-Length and Transfer-Encoding are both given");
	if (length && !is_made_of(length, DIGITS))
		return wse_refuse(refusal, 400, "Content-Length \"%s\" is not a number", length);
	if (coding && strcasecmp(coding, "chunked") != 0)
		return wse_refuse(refusal, 501, "Transfer-Encoding \"%s\" is not \"chunked\"",
		                  coding);
	head->chunked = coding != NULL;
	head->length = length ? strtoull(length, NULL, 10) : 0;
	return true;
}

static bool header_lists(const wse_head *head, const char *name, const char *wanted)
{
	const char *list = wse_fields_get(&head->headers, name);
	for (wse_span item; wse_list_next(&list, ",", &item);) {
		if (wse_word_equals(item, wanted))
			return true;
	}
	return false;
}

static void read_content_type(wse_head *head)
{
	const char *type = wse_fields_get(&head->headers, "Content-Type");
	type = type ? type : "";
	head->media_type = lower_case(wse_span_trim((wse_span){ type, strcspn(type, ";") }));
	wse_fields parameters = { 0 };
	wse_fields_add_parameters(&parameters, type, ';');
	const char *charset = wse_fields_get(&parameters, "charset");
	head->charset = charset ? lower_case(wse_span_of(charset)) : NULL;
	wse_fields_free(&parameters);
}

bool wse_head_parse(struct soap *parser, wse_span text, wse_head *head, wse_refusal *refusal)
{
	if (!check_characters(text, refusal))
		return false;
	char *copy = wse_strndup(text.data, text.size);
	char *line_end = copy + strcspn(copy, "\r\n");
	bool valid = read_headers(parser, line_end, head, refusal);
	*line_end = '\0';
	valid = valid && read_request_line(head, copy, refusal) && check_repeats(head, refusal) &&
	        read_framing(head, refusal);
	free(copy);
	if (!valid)
		return false;

	head->keep_alive =
		head->http_1_0 ? !head->chunked && header_lists(head, "Connection", "keep-alive")
			       : !header_lists(head, "Connection", "close");
	head->expects_continue = !head->http_1_0 && header_lists(head, "Expect", "100-continue");
	read_content_type(head);
	return true;
}

void wse_head_free(wse_head *head)
{
	free(head->method);
	free(head->target);
	free(head->path);
	free(head->media_type);
	free(head->charset);
	wse_fields_free(&head->query);
	wse_fields_free(&head->headers);
}

size_t wse_head_size(wse_span input, size_t seen)
{
	for (size_t i = WSE_MAX(seen, 2); i < input.size; i++) {
		const char *at = input.data + i;
		if (*at == '\n' && (at[-1] == '\n' || (at[-1] == '\r' && at[-2] == '\n')))
			return i + 1;
	}
	return 0;
}

struct soap *wse_head_parser_new(void)
{
	struct soap *parser = soap_new();
	WSE_ASSERT(parser);
	/* Naming the table makes the linker bring in the bindings that gSOAP's library calls. */
	soap_set_namespaces(parser, namespaces);
	parser->fparsehdr = keep_header;
	return parser;
}

void wse_head_parser_free(struct soap **parser)
{
	if (*parser)
		soap_free(*parser);
	*parser = NULL;
}
