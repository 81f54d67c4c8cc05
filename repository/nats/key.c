#include "repository/nats/key.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_/"
#define EMPTY "="
/* A server's max_control_line is 4096 unless set, and holds the subject of the answer too. */
#define MAX_KEY 1024

static char *encode(const char *prefix, const char *key)
{
	wse_text out = { 0 };
	wse_text_add(&out, prefix);
	if (!*key)
		wse_text_add(&out, EMPTY);
	while (*key) {
		size_t plain = strspn(key, PLAIN);
		wse_text_add_span(&out, (wse_span){ key, plain });
		key += plain;
		if (*key)
			wse_text_addf(&out, "=%02X", (unsigned char)*key++);
	}
	return wse_text_take(&out);
}

wse_status wse_key_subject(const char *prefix, const char *key, char **subject_r, wse_error *err)
{
	*subject_r = NULL;
	if (strlen(key) > MAX_KEY)
		return wse_fail(err, WSE_TOO_LARGE,
		                "a name of %zu bytes is past the limit of %d in NATS", strlen(key),
		                MAX_KEY);
	*subject_r = encode(prefix, key);
	return WSE_OK;
}

char *wse_key_of(const char *token)
{
	char *key = wse_alloc(strlen(token) + 1);
	char *out = key;
	for (const char *at = wse_same(token, EMPTY) ? "" : token; *at; at++) {
		*out = *at;
		if (at[0] == '=' && at[1] && at[2]) {
			*out = (char)strtol((const char[]){ at[1], at[2], '\0' }, NULL, 16);
			at += 2;
		}
		out++;
	}
	char *again = encode("", key);
	bool is_ours = wse_same(again, token);
	free(again);
	if (is_ours)
		return key;
	free(key);
	return NULL;
}
