#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "core/filter/subject.h"

/* How much of the pattern every subject that matches begins with. `**` may stand for no level. */
static size_t stem_size(const char *pattern)
{
	size_t size = strcspn(pattern, "*?");
	return size && pattern[size] && pattern[size - 1] == '/' ? size - 1 : size;
}

static int compare_stems(const void *first_p, const void *second_p)
{
	const wse_listed_pattern *first = first_p, *second = second_p;
	int order = memcmp(first->pattern, second->pattern, WSE_MIN(first->stem, second->stem));
	return order ? order : (first->stem > second->stem) - (first->stem < second->stem);
}

void wse_pattern_list_sort(wse_listed_pattern *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		list[i].stem = stem_size(list[i].pattern);
	if (count)
		qsort(list, count, sizeof(*list), compare_stems);
}

/* The first from `low` on whose byte at that depth is not below `byte`. */
static size_t first_from(const wse_listed_pattern *list, size_t low, size_t high, size_t depth,
                         int byte)
{
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if ((unsigned char)list[middle].pattern[depth] < byte)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The stems from `low` to `high` agree with the subject so far; those that end here come first. */
bool wse_pattern_list_any(const wse_listed_pattern *list, size_t count, const char *subject,
                          bool (*counts)(const void *value, const void *arg), const void *arg)
{
	for (size_t low = 0, high = count, depth = 0; low < high; depth++) {
		for (; low < high && list[low].stem == depth; low++) {
			if (counts(list[low].value, arg) &&
			    wse_pattern_matches(list[low].pattern, subject))
				return true;
		}
		int byte = (unsigned char)subject[depth];
		low = first_from(list, low, high, depth, byte);
		high = first_from(list, low, high, depth, byte + 1);
	}
	return false;
}
