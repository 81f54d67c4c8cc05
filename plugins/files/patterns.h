/* The subject patterns that are in demand. */
#ifndef FILES_PATTERNS_H
#define FILES_PATTERNS_H

#include <stdbool.h>
#include <stdint.h>

/* Bytes in a subject, and in a pattern. */
#define LONGEST_SUBJECT 1024

typedef struct pattern {
	struct pattern *prev, *next;
	uint64_t request; /* that asked for it */
	bool is_answered;
	char text[];
} pattern;

/* Why the text cannot name paths under a root, or NULL. */
const char *pattern_flaw(const char *text);
/* Could it match something in that folder, or further down? */
bool pattern_enters(const char *text, const char *folder);
/* Does it begin with that folder's own name, rather than with wildcards that match it? */
bool pattern_names(const char *text, const char *folder);

/* NULL if there is no memory. */
pattern *patterns_add(pattern **list, const char *text, uint64_t request);
/* NULL if it is not there. */
pattern *patterns_find(pattern *list, const char *text);
void patterns_remove(pattern **list, pattern *listed);
bool patterns_match(const pattern *list, const char *subject);
bool patterns_enter(const pattern *list, const char *folder);

#endif
