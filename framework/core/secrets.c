/* No parser is used, since a message that does not parse is the one that most needs showing. */
#include "core/secrets.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "core/conceal.h"

#define URL_ENDS " \t\r\n\"<>"

bool wse_names_secret(wse_span name)
{
	static const char *const anywhere[] = { "passw", "passphrase", "secret", "credential",
		                                "signature" };
	static const char *const at_end[] = { "token",   "tokens",    "nonce",     "authorization",
		                              "cookie",  "apikey",    "api-key",   "api_key",
		                              "authkey", "accesskey", "privatekey" };
	char *word = wse_strndup(name.data, name.size);
	size_t size = strlen(word);
	bool found = false;
	for (size_t i = 0; i < WSE_COUNT(anywhere); i++)
		found |= strcasestr(word, anywhere[i]) != NULL;
	for (size_t i = 0; i < WSE_COUNT(at_end); i++)
		found |= size >= strlen(at_end[i]) &&
		         strcasecmp(word + size - strlen(at_end[i]), at_end[i]) == 0;
	free(word);
	return found;
}

static wse_span word_at(const char *at, const char *also)
{
	size_t size = 0;
	while (isalnum((unsigned char)at[size]) || (at[size] && strchr(also, at[size])))
		size++;
	return (wse_span){ at, size };
}

/* Each of the functions that take `out` deals with what starts at `at`, and returns the rest. */

static const char *copy(wse_text *out, const char *at, size_t size)
{
	wse_text_add_span(out, (wse_span){ at, size });
	return at + size;
}

static const char *hide_to(wse_text *out, const char *rest)
{
	wse_text_add(out, WSE_HIDDEN);
	return rest;
}

/* As <Option Name="Password">. */
static bool is_named_as_secret(const char *tag, size_t size)
{
	const char *name = memmem(tag, size, "Name=", strlen("Name="));
	const char *quote = name ? name + strlen("Name=") : "";
	return *quote && wse_names_secret(word_at(quote + 1, "_-"));
}

static const char *end_tag_of(wse_span name, const char *content)
{
	char *tag = wse_strf("</%.*s", (int)name.size, name.data);
	const char *at = content;
	while ((at = strstr(at, tag)) && word_at(at + 2, "_-.:").size != name.size)
		at += strlen(tag);
	free(tag);
	return at ? at : content + strlen(content);
}

static const char *add_tag(wse_text *out, const char *at)
{
	wse_span name = word_at(at + 1, "_-.:");
	size_t size = 1 + strcspn(at + 1, "<>");
	if (!name.size || !(wse_names_secret(name) || is_named_as_secret(at, size)))
		return copy(out, at, 1 + name.size);
	copy(out, at, 1 + name.size);
	wse_text_add(out, ">");
	bool is_empty = at[size] == '>' && at[size - 1] == '/';
	return hide_to(out, is_empty ? at + size + 1 : end_tag_of(name, at + size));
}

static const char *end_of_string(const char *at)
{
	char quote = *at++;
	for (; *at && *at != quote; at++)
		at += at[0] == '\\' && at[1];
	return *at ? at + 1 : at;
}

static const char *end_of_brackets(const char *at)
{
	size_t depth = 0;
	do {
		depth += *at == '{' || *at == '[';
		depth -= *at == '}' || *at == ']';
		at = *at == '"' ? end_of_string(at) : at + 1;
	} while (*at && depth);
	return at;
}

/* As in name="value", "name": {...}, name=value and Name: value. */
static const char *add_word(wse_text *out, wse_span word)
{
	const char *at = copy(out, word.data, word.size);
	const char *sign = at + strspn(at, "\\\"' \t\r\n");
	if ((*sign != ':' && *sign != '=') || !wse_names_secret(word))
		return at;
	const char *value = sign + 1 + strspn(sign + 1, " \t\r\n");
	bool is_member = *at == '"';
	copy(out, at, (size_t)(value - at));
	if (*value == '"' || *value == '\'')
		return hide_to(out, end_of_string(value));
	if (*value == '{' || *value == '[')
		return hide_to(out, end_of_brackets(value));
	return hide_to(out, value + strcspn(value, is_member ? ",}" : "\r\n<"));
}

/* From its "://". */
static const char *add_url(wse_text *out, const char *at)
{
	at = copy(out, at, strlen("://"));
	const char *user_end = memrchr(at, '@', strcspn(at, "/" URL_ENDS));
	if (user_end)
		at = hide_to(out, user_end);
	at = copy(out, at, strcspn(at, "?" URL_ENDS));
	if (*at == '?')
		at = hide_to(out, copy(out, at, 1) + strcspn(at + 1, URL_ENDS));
	return at;
}

static const char *add_next(wse_text *out, const char *at)
{
	if (*at == '<')
		return add_tag(out, at);
	if (wse_starts_with(at, "://"))
		return add_url(out, at);
	wse_span word = word_at(at, "_-");
	return word.size ? add_word(out, word) : copy(out, at, 1);
}

void wse_add_without_secrets(wse_text *out, wse_span text, size_t limit)
{
	char *whole = wse_strndup(text.data, text.size);
	wse_text shown = { 0 };
	wse_text_add(&shown, "");
	const char *at = whole;
	/* Cut last, and with room to spare: half a secret could not be known for one. */
	while (*at && shown.size <= 2 * limit)
		at = add_next(&shown, at);
	wse_conceal(shown.data);

	char *room = wse_text_reserve(out, limit + 1);
	wse_copy_cut(room, limit + 1, shown.data);
	wse_text_resize(out, out->size + strlen(room));
	wse_text_free(&shown);
	free(whole);
}
