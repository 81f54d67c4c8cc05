#include "core/filter/query/like.h"

#include <limits.h>
#include <stdint.h>
#include <string.h>

#include "base/memory.h"
#include "core/filter/characters.h"
#include "core/filter/common.h"
#include "core/filter/wildcard.h"

/* Bytes of a set that can be looked through for the price of a plain character. */
#define SET_BYTES_PER_STEP 8
#define STEPS_PER_OPERATION 4

/* The character's bytes as a number, which puts characters in Unicode's order. */
static uint32_t rank_of(const char *character)
{
	uint32_t rank = 0;
	for (const char *end = wse_skip_character(character); character < end; character++)
		rank = rank << 8 | (unsigned char)*character;
	return rank;
}

static const char *first_member(const char *set)
{
	return set + 1 + (set[1] == '^');
}

/* A "]" that comes first is a member. */
static const char *set_end(const char *set)
{
	const char *first = first_member(set);
	return *first ? strchr(first + 1, ']') : NULL;
}

static bool set_has(const char *set, uint32_t rank)
{
	const char *end = set_end(set);
	for (const char *low = first_member(set); low < end;) {
		const char *after = wse_skip_character(low);
		const char *high = *after == '-' && after + 1 < end ? after + 1 : low;
		if (rank >= rank_of(low) && rank <= rank_of(high))
			return true;
		low = wse_skip_character(high);
	}
	return false;
}

static bool is_percent(const char *pattern)
{
	return *pattern == '%';
}

static bool accepts(const char *pattern, const char *text)
{
	if (*pattern == '[')
		return set_has(pattern, rank_of(text)) != (pattern[1] == '^');
	return *pattern == '_' || rank_of(pattern) == rank_of(text);
}

static const char *unless_at_end(const char *place)
{
	return *place ? place : NULL;
}

static const char *next_in_text(const char *text)
{
	return unless_at_end(wse_skip_character(text));
}

static const char *next_in_pattern(const char *pattern)
{
	return next_in_text(*pattern == '[' ? set_end(pattern) : pattern);
}

/* In bytes. SIZE_MAX if one is not closed. */
static size_t longest_set(const char *pattern)
{
	size_t longest = 0;
	for (const char *set; (set = strchr(pattern, '['));) {
		if (!(pattern = set_end(set)))
			return SIZE_MAX;
		longest = WSE_MAX(longest, (size_t)(pattern - set));
	}
	return longest;
}

bool wse_like_is_valid(const char *pattern)
{
	return longest_set(pattern) != SIZE_MAX;
}

bool wse_like_matches(const char *pattern, const char *text, unsigned long *left)
{
	static const wse_wildcard_syntax like = { is_percent, accepts, next_in_pattern,
		                                  next_in_text };
	if (!wse_spend(left, strlen(pattern) / SET_BYTES_PER_STEP))
		return false;
	unsigned long price = 1 + longest_set(pattern) / SET_BYTES_PER_STEP;
	unsigned long allowed =
		WSE_MIN(*left, ULONG_MAX / STEPS_PER_OPERATION) * STEPS_PER_OPERATION / price;
	unsigned long steps = allowed;
	bool matches =
		wse_wildcard_match(&like, unless_at_end(pattern), unless_at_end(text), &steps);
	wse_spend(left, steps > 0 ? (allowed - steps) * price / STEPS_PER_OPERATION : *left);
	return matches;
}
