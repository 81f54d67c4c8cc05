#include "patterns.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>
#include <wse/plugin.h>

const char *pattern_flaw(const char *text)
{
	char levels[LONGEST_SUBJECT + sizeof("//")];
	snprintf(levels, sizeof(levels), "/%s/", text);
	if (*text == '/' || strstr(levels, "/../"))
		return "it leads outside the root";
	if (strstr(levels, "//") || strstr(levels, "/./"))
		return "one of its levels is empty, or a dot";
	return NULL;
}

bool pattern_enters(const char *text, const char *folder)
{
	char head[LONGEST_SUBJECT + 1];
	snprintf(head, sizeof(head), "%s", text);
	for (char *slash; (slash = strrchr(head, '/'));) {
		*slash = '\0';
		if (wse_pattern_matches(head, folder))
			return true;
	}
	return strcmp(basename(text), "**") == 0 && wse_pattern_matches(text, folder);
}

bool pattern_names(const char *text, const char *folder)
{
	return strncmp(text, folder, strlen(folder)) == 0 && text[strlen(folder)] == '/';
}

pattern *patterns_add(pattern **list, const char *text, uint64_t request)
{
	pattern *added = calloc(1, sizeof(*added) + strlen(text) + 1);
	if (!added)
		return NULL;
	added->request = request;
	memcpy(added->text, text, strlen(text) + 1);
	DL_APPEND(*list, added);
	return added;
}

pattern *patterns_find(pattern *list, const char *text)
{
	while (list && strcmp(list->text, text) != 0)
		list = list->next;
	return list;
}

void patterns_remove(pattern **list, pattern *listed)
{
	DL_DELETE(*list, listed);
	free(listed);
}

bool patterns_match(const pattern *list, const char *subject)
{
	while (list && !wse_pattern_matches(list->text, subject))
		list = list->next;
	return list != NULL;
}

bool patterns_enter(const pattern *list, const char *folder)
{
	while (list && !pattern_enters(list->text, folder))
		list = list->next;
	return list != NULL;
}
