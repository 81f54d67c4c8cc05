#include "base/settings/value.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

typedef struct {
	const char *word;
	int64_t worth;
} term;

static const term counts[] = { { "", 1 }, { 0 } };
static const term sizes[] = {
	{ "", 1 },
	{ "B", 1 },
	{ "KiB", 1 << 10 },
	{ "MiB", 1 << 20 },
	{ "GiB", 1 << 30 },
	{ "TiB", 1LL << 40 },
	{ "kB", 1000 },
	{ "MB", 1000000 },
	{ "GB", 1000000000 },
	{ 0 },
};
static const term durations[] = {
	{ "ms", 1 },           { "s", WSE_SECONDS(1) }, { "m", WSE_MINUTES(1) },
	{ "h", WSE_HOURS(1) }, { "d", WSE_DAYS(1) },    { 0 },
};
static const term booleans[] = {
	{ "yes", 1 },   { "true", 1 }, { "on", 1 }, { "1", 1 }, { "no", 0 },
	{ "false", 0 }, { "off", 0 },  { "0", 0 },  { 0 },
};

/* Leaves room to add a value to a time or a size without overflow. */
#define LARGEST (INT64_MAX / 4)

static bool look_up(const term *terms, const char *word, int64_t *worth_r)
{
	for (; terms->word; terms++) {
		if (strcasecmp(terms->word, word) == 0) {
			*worth_r = terms->worth;
			return true;
		}
	}
	return false;
}

static bool read_quantity(const char *text, const term *units, int64_t *number_r)
{
	if (!isdigit((unsigned char)*text))
		return false;
	char *unit;
	int64_t count = strtoll(text, &unit, 10);
	int64_t worth = 1;
	bool bare_zero = count == 0 && !*unit;
	if (!bare_zero && !look_up(units, unit + strspn(unit, " "), &worth))
		return false;
	if (count > LARGEST / worth)
		return false;
	*number_r = count * worth;
	return true;
}

bool wse_value_number(wse_option_type type, const char *text, int64_t *number_r)
{
	switch (type) {
	case WSE_NUMBER:
		return read_quantity(text, counts, number_r);
	case WSE_SIZE:
		return read_quantity(text, sizes, number_r);
	case WSE_DURATION:
		return read_quantity(text, durations, number_r);
	case WSE_BOOLEAN:
		return look_up(booleans, text, number_r);
	default:
		return false;
	}
}

static bool accept_choice(const char *choices, char *text)
{
	while (*choices) {
		size_t size = strcspn(choices, "|");
		if (strlen(text) == size && strncasecmp(choices, text, size) == 0) {
			memcpy(text, choices, size);
			return true;
		}
		choices += size + (choices[size] == '|');
	}
	return false;
}

/* No shell reads the value, so these would name a folder such as "~". */
static bool accept_path(const char *text)
{
	static const char *const mistakes[] = { "~", "'", "\u2018", "\u201C" };
	for (size_t i = 0; i < WSE_COUNT(mistakes); i++) {
		if (wse_starts_with(text, mistakes[i]))
			return false;
	}
	return true;
}

bool wse_value_accept(const wse_option *option, char *text)
{
	int64_t number;
	if (!*text)
		return option->fallback && (option->type == WSE_LIST || !*option->fallback);
	switch (option->type) {
	case WSE_TEXT:
	case WSE_LIST:
		return true;
	case WSE_PATH:
		return accept_path(text);
	case WSE_CHOICE:
		return accept_choice(option->fallback, text);
	default:
		return wse_value_number(option->type, text, &number);
	}
}

void wse_value_describe(const wse_option *option, wse_text *out)
{
	static const char *const forms[] = {
		[WSE_TEXT] = "a value",
		[WSE_LIST] = "a value",
		[WSE_PATH] = "a path, written out with no ~ or quote before it",
		[WSE_NUMBER] = "a whole number, such as 100",
		[WSE_SIZE] = "a size, such as 512, 64KiB, 16MiB or 1GiB",
		[WSE_DURATION] = "a duration, such as 250ms, 30s, 5m, 24h or 7d",
		[WSE_BOOLEAN] = "yes or no",
		[WSE_CHOICE] = "one of ",
	};
	wse_text_add(out, forms[option->type]);
	if (option->type != WSE_CHOICE)
		return;
	for (const char *c = option->fallback; *c; c++)
		wse_text_add_span(out, *c == '|' ? wse_span_of(", ") : (wse_span){ c, 1 });
}
