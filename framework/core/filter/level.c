#include "core/filter/level.h"

#include <string.h>

#include "core/filter/characters.h"
#include "core/filter/wildcard.h"

static const char *unless_at_end(const char *place)
{
	return *place && *place != '/' ? place : NULL;
}

static const char *next_character(const char *place)
{
	return unless_at_end(wse_skip_character(place));
}

static bool is_star(const char *pattern)
{
	return *pattern == '*';
}

static bool accepts(const char *pattern, const char *text)
{
	size_t size = (size_t)(wse_skip_character(pattern) - pattern);
	return *pattern == '?' || strncmp(pattern, text, size) == 0;
}

wse_span wse_level_text(const char *level)
{
	return (wse_span){ level, (size_t)(strchrnul(level, '/') - level) };
}

const char *wse_level_next(const char *level)
{
	const char *slash = strchr(level, '/');
	return slash ? slash + 1 : NULL;
}

bool wse_level_is_deep(const char *level)
{
	return level[0] == '*' && level[1] == '*' && !unless_at_end(level + 2);
}

bool wse_level_matches(const char *pattern, const char *level)
{
	static const wse_wildcard_syntax characters = { is_star, accepts, next_character,
		                                        next_character };
	return wse_wildcard_match(&characters, unless_at_end(pattern), unless_at_end(level), NULL);
}
