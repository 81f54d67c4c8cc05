/* The patterns of LIKE: `%` is any run, `_` one character, and `[a-f]` or `[^a-f]` one of a set. */
#ifndef WSE_CORE_FILTER_QUERY_LIKE_H
#define WSE_CORE_FILTER_QUERY_LIKE_H

#include <stdbool.h>

/* Is every set closed? */
bool wse_like_is_valid(const char *pattern);
/* For a valid pattern. False, too, if the operations that are `left` run out. */
bool wse_like_matches(const char *pattern, const char *text, unsigned long *left);

#endif
