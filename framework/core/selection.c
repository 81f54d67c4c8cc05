#include "core/selection.h"

#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "core/filter/subject.h"

struct wse_selection {
	atomic_uint references;
	wse_filter *filter;
	const char *key;
	size_t count;
	wse_scope scopes[]; /* followed by their strings and the key */
};

static const char *put_string(char **room, const char *string)
{
	char *copy = *room;
	*room = stpcpy(copy, string) + 1;
	return copy;
}

wse_selection *wse_selection_new(const wse_scope *scopes, size_t count, wse_filter **filter)
{
	/* Neither a name nor a pattern holds a control character, so the key is unambiguous. */
	wse_text key = { 0 };
	for (size_t i = 0; i < count; i++)
		wse_text_addf(&key, "%s\t%s\t", scopes[i].source, scopes[i].pattern);
	size_t strings_size = key.size;
	if (filter && *filter)
		wse_text_addf(&key, "\n%s", wse_filter_key(*filter));

	wse_selection *selection = wse_alloc(sizeof(*selection) + count * sizeof(*scopes) +
	                                     strings_size + key.size + 1);
	char *room = (char *)&selection->scopes[count];
	for (size_t i = 0; i < count; i++) {
		selection->scopes[i].source = put_string(&room, scopes[i].source);
		selection->scopes[i].pattern = put_string(&room, scopes[i].pattern);
	}
	if (filter) {
		selection->filter = *filter;
		*filter = NULL;
	}
	selection->references = 1;
	selection->key = put_string(&room, wse_text_span(&key).data);
	wse_text_free(&key);
	selection->count = count;
	return selection;
}

wse_selection *wse_selection_ref(wse_selection *selection)
{
	selection->references++;
	return selection;
}

void wse_selection_unref(wse_selection **selection_p)
{
	wse_selection *selection = *selection_p;
	*selection_p = NULL;
	if (!selection || --selection->references)
		return;
	wse_filter_free(&selection->filter);
	free(selection);
}

const wse_scope *wse_selection_scope(const wse_selection *selection, size_t index)
{
	return index < selection->count ? &selection->scopes[index] : NULL;
}

const char *wse_selection_only_source(const wse_selection *selection)
{
	for (size_t i = 1; i < selection->count; i++) {
		if (!wse_same(selection->scopes[i].source, selection->scopes[0].source))
			return NULL;
	}
	return selection->count ? selection->scopes[0].source : NULL;
}

const wse_filter *wse_selection_filter(const wse_selection *selection)
{
	return selection->filter;
}

const char *wse_selection_key(const wse_selection *selection)
{
	return selection->key;
}

bool wse_selection_covers(const wse_selection *selection, const wse_event *event)
{
	for (size_t i = 0; i < selection->count; i++) {
		const wse_scope *scope = &selection->scopes[i];
		if (wse_same(scope->source, event->source) &&
		    wse_pattern_matches(scope->pattern, event->subject))
			return true;
	}
	return false;
}
