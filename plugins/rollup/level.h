/* Alert levels, and how an event tells its own. A level is a rank, from 0 for the lowest. */
#ifndef ROLLUP_LEVEL_H
#define ROLLUP_LEVEL_H

#include <stddef.h>

#define NO_LEVEL (-1)

/* Both are words with spaces or commas between. A level's spellings have = between them. */
typedef struct {
	const char *fields;
	const char *levels;
} level_scale;

int level_count(const level_scale *scale);
/* Its first spelling, which does not end with a NUL. */
const char *level_name(const level_scale *scale, int level, int *size_r);
/* From the first of the event's fields that spells one; or NO_LEVEL. */
int level_of_event(const level_scale *scale, const char *xml, size_t size);

#endif
