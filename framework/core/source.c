#include "core/source.h"

#include <string.h>

#include "base/memory.h"
#include "base/xml.h"
#include "core/filter/subject.h"

#define BETWEEN_WORDS ", \t"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

struct words {
	char **all;
	size_t count;
};

struct wse_source {
	const wse_settings *settings;
	const char *name;
	char *section;
	char *uri;
	const char *topic_namespace; /* NULL: the uri */
	struct words readers;
	struct words targets;
	bool retains;
	const wse_catalog *tells_of; /* only in the built-in source */
};

struct wse_catalog {
	wse_source *sources;
	size_t count;
	wse_source *fallback;
	wse_source *built_in;
};

static const wse_option server_options[] = {
	{ "default_source", WSE_TEXT, "", "The source for requests that name none" },
};

static const wse_option source_options[] = {
	{ "uri", WSE_TEXT, "", "Its resource URI; " WSE_NS "/sources/NAME unless set" },
	{ "alias", WSE_LIST, "",
	  "Another resource URI that it answers to; a final * matches the rest" },
	{ "readers", WSE_LIST, "", "The users who may read it, besides admins; all, unless set" },
	{ "retain", WSE_BOOLEAN, "no", "Keep each subject's last event apart from retention" },
	{ "topic_namespace", WSE_TEXT, "",
	  "The XML namespace of its subjects as topics; its uri unless set" },
	{ "targets", WSE_LIST, "", "Patterns of the subjects that it owns, for predicates" },
	{ "answer_timeout", WSE_DURATION, "5s",
	  "How long a request waits for its plugin to answer" },
};

void wse_catalog_declare(wse_settings *settings)
{
	wse_settings_declare(settings, "server", server_options, WSE_COUNT(server_options));
	wse_settings_declare(settings, "source *", source_options, WSE_COUNT(source_options));
}

static wse_source *find_by_name(const wse_catalog *catalog, const char *name)
{
	for (size_t i = 0; i < catalog->count; i++) {
		if (wse_same(catalog->sources[i].name, name))
			return &catalog->sources[i];
	}
	return wse_same(name, WSE_BUILT_IN_SOURCE) ? catalog->built_in : NULL;
}

/* How well the source answers to the URI: 0 is not at all, and a longer match beats a shorter. */
static size_t closeness(const wse_source *source, const char *uri)
{
	if (wse_same(source->uri, uri))
		return SIZE_MAX;
	size_t best = 0;
	const char *alias = NULL;
	for (size_t i = 0;
	     (alias = wse_setting_item(source->settings, source->section, "alias", i)); i++) {
		size_t size = strlen(alias);
		if (wse_same(alias, uri))
			return SIZE_MAX - 1;
		if (size && alias[size - 1] == '*' && strncmp(alias, uri, size - 1) == 0)
			best = WSE_MAX(best, size);
	}
	return best;
}

static wse_source *find_by_uri(const wse_catalog *catalog, const char *uri)
{
	if (wse_same(catalog->built_in->uri, uri))
		return catalog->built_in;
	wse_source *found = NULL;
	size_t best = 0;
	for (size_t i = 0; i < catalog->count; i++) {
		size_t score = closeness(&catalog->sources[i], uri);
		if (score > best) {
			best = score;
			found = &catalog->sources[i];
		}
	}
	return found;
}

/* Adds the word that `text` begins with, less its quotes. Returns what follows it. */
static const char *take_word(struct words *words, const char *text)
{
	const char *quote = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
	const char *start = quote ? text + 1 : text;
	const char *end = quote ? quote : text + strcspn(text, BETWEEN_WORDS);
	words->all = wse_resize((void *)words->all, words->count + 1, sizeof(char *));
	words->all[words->count++] = wse_strndup(start, (size_t)(end - start));
	return quote ? end + 1 : end;
}

/* A list's values. Each may hold several words, as in `a b`, `a, b` or `["a", "b"]`. */
static struct words read_words(const wse_settings *settings, const char *section, const char *key)
{
	struct words words = { 0 };
	const char *value = NULL;
	for (size_t i = 0; (value = wse_setting_item(settings, section, key, i)); i++) {
		size_t size = strlen(value);
		bool has_brackets = *value == '[' && value[size - 1] == ']';
		char *inner = has_brackets ? wse_strndup(value + 1, size - 2) : wse_strdup(value);
		for (const char *rest = inner; *(rest += strspn(rest, BETWEEN_WORDS));)
			rest = take_word(&words, rest);
		free(inner);
	}
	return words;
}

static void free_words(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->all[i]);
	free((void *)words->all);
}

static wse_status check_targets(const wse_source *source, wse_error *err)
{
	wse_error cause;
	for (size_t i = 0; i < source->targets.count; i++) {
		if (wse_pattern_check(source->targets.all[i], &cause) != WSE_OK)
			return wse_setting_fail(source->settings, source->section, "targets", 0,
			                        err, "%s", cause.text);
	}
	return WSE_OK;
}

/* Most likely two URIs on one line, neither of which a client could then use. */
static wse_status check_uris(const wse_source *source, const char *key, wse_error *err)
{
	const char *uri = NULL;
	for (size_t i = 0; (uri = wse_setting_item(source->settings, source->section, key, i));
	     i++) {
		if (strpbrk(uri, " \t"))
			return wse_setting_fail(source->settings, source->section, key, i, err,
			                        "the %s \"%s\" holds a space, so it is no URI", key,
			                        uri);
	}
	return WSE_OK;
}

wse_status wse_source_check_name(const char *name, wse_error *err)
{
	if (!*name || name[strspn(name, NAME_CHARACTERS)] || name[0] == '.')
		return wse_fail(err, WSE_INVALID,
		                "the source name \"%s\" may hold only letters, digits, "
		                "\"-\", \"_\" and inner dots",
		                name);
	if (wse_same(name, WSE_BUILT_IN_SOURCE))
		return wse_fail(err, WSE_INVALID, "\"%s\" is the name of the built-in source",
		                name);
	return WSE_OK;
}

static wse_status add_source(wse_catalog *catalog, const wse_settings *settings, const char *name,
                             wse_error *err)
{
	catalog->sources = wse_resize(catalog->sources, catalog->count + 1, sizeof(wse_source));
	wse_source *source = &catalog->sources[catalog->count++];
	char *section = wse_strf("source %s", name);
	const char *uri = wse_setting_text(settings, section, "uri");
	*source = (wse_source){
		.settings = settings,
		.name = name,
		.section = section,
		.uri = uri ? wse_strdup(uri) : wse_strf(WSE_NS "/sources/%s", name),
		.topic_namespace = wse_setting_text(settings, section, "topic_namespace"),
		.readers = read_words(settings, section, "readers"),
		.targets = read_words(settings, section, "targets"),
		.retains = wse_setting_flag(settings, section, "retain"),
	};

	wse_error cause;
	if (wse_source_check_name(name, &cause) != WSE_OK)
		return wse_setting_fail(settings, section, "plugin", 0, err, "%s", cause.text);
	const wse_source *first = find_by_uri(catalog, source->uri);
	if (first != source)
		return wse_setting_fail(settings, section, "uri", 0, err,
		                        "source \"%s\" has the uri %s already", first->name,
		                        source->uri);
	WSE_TRY(check_uris(source, "uri", err));
	WSE_TRY(check_uris(source, "alias", err));
	return check_targets(source, err);
}

static wse_status no_such_source(const wse_catalog *catalog, const char *name, wse_error *err)
{
	wse_text names = { 0 };
	for (size_t i = 0; i < catalog->count; i++)
		wse_text_addf(&names, "%s%s", i ? ", " : "", catalog->sources[i].name);
	wse_fail(err, WSE_NOT_FOUND, "there is no source \"%s\" (there are: %s)", name,
	         names.size ? names.data : "none");
	wse_text_free(&names);
	return WSE_NOT_FOUND;
}

static wse_status choose_default(wse_catalog *catalog, const wse_settings *settings, wse_error *err)
{
	const char *name = wse_setting_text(settings, "server", "default_source");
	if (!name) {
		catalog->fallback = catalog->count == 1 ? catalog->sources : NULL;
		return WSE_OK;
	}
	if (wse_catalog_find(catalog, NULL, name, &catalog->fallback, err) == WSE_OK)
		return WSE_OK;
	wse_error cause = *err;
	return wse_setting_fail(settings, "server", "default_source", 0, err, "%s", cause.text);
}

static wse_source *new_built_in(const wse_catalog *catalog, const wse_settings *settings)
{
	wse_source *source = WSE_NEW(wse_source);
	*source = (wse_source){ .settings = settings,
		                .name = WSE_BUILT_IN_SOURCE,
		                .section = "source " WSE_BUILT_IN_SOURCE,
		                .uri = WSE_NS "/sources/" WSE_BUILT_IN_SOURCE,
		                .retains = true,
		                .tells_of = catalog };
	return source;
}

wse_status wse_catalog_new(const wse_settings *settings, wse_catalog **catalog_r, wse_error *err)
{
	wse_catalog *catalog = WSE_NEW(wse_catalog);
	catalog->built_in = new_built_in(catalog, settings);
	wse_status status = WSE_OK;
	const char *name = NULL;
	for (size_t i = 0; status == WSE_OK && (name = wse_settings_name(settings, "source", i));
	     i++)
		status = add_source(catalog, settings, name, err);
	if (status == WSE_OK)
		status = choose_default(catalog, settings, err);
	if (status != WSE_OK)
		wse_catalog_free(&catalog);
	*catalog_r = catalog;
	return status;
}

void wse_catalog_free(wse_catalog **catalog_p)
{
	wse_catalog *catalog = *catalog_p;
	if (!catalog)
		return;
	for (size_t i = 0; i < catalog->count; i++) {
		free(catalog->sources[i].section);
		free(catalog->sources[i].uri);
		free_words(&catalog->sources[i].readers);
		free_words(&catalog->sources[i].targets);
	}
	free(catalog->built_in);
	free(catalog->sources);
	free(catalog);
	*catalog_p = NULL;
}

wse_source *wse_catalog_at(const wse_catalog *catalog, size_t index)
{
	return index < catalog->count ? &catalog->sources[index] : NULL;
}

const wse_source *wse_catalog_built_in(const wse_catalog *catalog)
{
	return catalog->built_in;
}

wse_status wse_catalog_find(const wse_catalog *catalog, const char *uri, const char *name,
                            wse_source **source_r, wse_error *err)
{
	if (uri) {
		*source_r = find_by_uri(catalog, uri);
		return *source_r ? WSE_OK
		                 : wse_fail(err, WSE_NOT_FOUND,
		                            "no source has the resource URI \"%s\"", uri);
	}
	if (name) {
		*source_r = find_by_name(catalog, name);
		return *source_r ? WSE_OK : no_such_source(catalog, name, err);
	}
	*source_r = catalog->fallback;
	return *source_r ? WSE_OK
	                 : wse_fail(err, WSE_NOT_FOUND,
	                            "the request names no source, and server.default_source is not "
	                            "set");
}

wse_source *wse_catalog_find_owner(const wse_catalog *catalog, const char *target)
{
	for (size_t i = 0; i < catalog->count; i++) {
		const struct words *owned = &catalog->sources[i].targets;
		for (size_t j = 0; j < owned->count; j++) {
			if (wse_pattern_matches(owned->all[j], target))
				return &catalog->sources[i];
		}
	}
	return NULL;
}

const char *wse_source_name(const wse_source *source)
{
	return source->name;
}

const char *wse_source_section(const wse_source *source)
{
	return source->section;
}

const char *wse_source_uri(const wse_source *source)
{
	return source->uri;
}

const char *wse_source_topic_namespace(const wse_source *source)
{
	return source->topic_namespace ? source->topic_namespace : source->uri;
}

bool wse_source_retains(const wse_source *source)
{
	return source->retains;
}

const char *wse_source_target(const wse_source *source, size_t index)
{
	return index < source->targets.count ? source->targets.all[index] : NULL;
}

int64_t wse_source_answer_timeout(const wse_source *source)
{
	return wse_setting_number(source->settings, source->section, "answer_timeout");
}

static bool admits(const wse_source *source, const wse_caller *caller)
{
	if (!source->readers.count || caller->roles & WSE_ROLE_ADMIN)
		return true;
	for (size_t i = 0; i < source->readers.count; i++) {
		if (wse_same(source->readers.all[i], caller->user))
			return true;
	}
	return false;
}

wse_status wse_source_check_reader(const wse_source *source, const wse_caller *caller,
                                   wse_error *err)
{
	bool is_admitted = admits(source, caller);
	for (size_t i = 0; source->tells_of && i < source->tells_of->count; i++)
		is_admitted &= admits(&source->tells_of->sources[i], caller);
	if (is_admitted)
		return WSE_OK;
	return wse_fail(err, WSE_DENIED, "%s is not among the readers of source \"%s\"",
	                caller->user ? caller->user : "an anonymous caller", source->name);
}
