#include "host/host.h"

#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "host/callbacks.h"
#include "host/instance.h"
#include "host/queries.h"
#include "host/taps.h"

struct wse_host {
	wse_stage stage;
	wse_plugin *instances;
	wse_plugin *built_in; /* it also holds the subscriptions of an embedding program */
	wse_publishers *publishers;
};

static const wse_option server_options[] = {
	{ "plugin_dir", WSE_PATH, WSE_PLUGIN_DIR, "The folder that holds the plugins" },
};

static const wse_option source_options[] = {
	{ "plugin", WSE_TEXT, NULL, "The name of a plugin in server.plugin_dir, or a path to one" },
	{ "history", WSE_BOOLEAN, "yes", "Keep its events even while nobody subscribes" },
};

static wse_plugin *find_instance(const wse_host *host, const char *name)
{
	wse_plugin *instance = host->instances;
	while (instance && strcmp(instance->name, name) != 0)
		instance = instance->next;
	return instance;
}

/* Loading */

wse_host *wse_host_new(void)
{
	static const wse_plugin_descriptor built_in = { .name = "built-in" };
	wse_host *host = WSE_NEW(wse_host);
	host->built_in = wse_instance_new(&host->stage, WSE_BUILT_IN_SOURCE,
	                                  (wse_library){ .descriptor = &built_in });
	return host;
}

static void add_instance(wse_host *host, const char *name, wse_library library)
{
	wse_plugin *instance = wse_instance_new(&host->stage, name, library);
	LL_APPEND(host->instances, instance);
}

wse_status wse_host_link(wse_host *host, const char *source, const wse_plugin_descriptor *plugin,
                         wse_error *err)
{
	if (find_instance(host, source))
		return wse_fail(err, WSE_CONFLICT, "source \"%s\" has been added already", source);
	wse_library library;
	WSE_TRY(wse_library_link(plugin, &library, err));
	add_instance(host, source, library);
	return WSE_OK;
}

static wse_status load_source(wse_host *host, wse_settings *settings, const char *name,
                              const char *section, wse_error *err)
{
	const char *folder = wse_settings_peek(settings, "server", "plugin_dir");
	const char *plugin = wse_settings_peek(settings, section, "plugin");
	if (!plugin || !*plugin)
		return wse_setting_fail(settings, section, "plugin", 0, err,
		                        "[%s] needs the key \"plugin\", as in plugin = inbox",
		                        section);
	wse_library library;
	if (wse_library_open(folder ? folder : WSE_PLUGIN_DIR, plugin, &library, err) != WSE_OK)
		return wse_setting_fail(settings, section, "plugin", 0, err, "%s", err->text);
	add_instance(host, name, library);
	return WSE_OK;
}

static wse_status load_sources(wse_host *host, wse_settings *settings, wse_error *err)
{
	const char *name;
	for (size_t i = 0; (name = wse_settings_name(settings, "source", i)); i++) {
		if (find_instance(host, name))
			continue;
		char *section = wse_strf("source %s", name);
		wse_status status = load_source(host, settings, name, section, err);
		free(section);
		WSE_TRY(status);
	}
	return WSE_OK;
}

wse_status wse_host_load(wse_host *host, wse_settings *settings, wse_error *err)
{
	wse_settings_declare(settings, "server", server_options, WSE_COUNT(server_options));
	wse_settings_declare(settings, "source *", source_options, WSE_COUNT(source_options));
	wse_publishers_declare(settings);
	host->stage.settings = settings;
	WSE_TRY(load_sources(host, settings, err));
	for (wse_plugin *each = host->instances; each; each = each->next)
		wse_settings_declare(settings, each->section, each->library.descriptor->options,
		                     each->library.descriptor->option_count);
	return WSE_OK;
}

wse_status wse_host_check(const wse_host *host, wse_error *err)
{
	const wse_settings *settings = host->stage.settings;
	for (const wse_plugin *each = host->instances; each; each = each->next) {
		if (!wse_setting_flag(settings, each->section, "history") &&
		    wse_setting_flag(settings, each->section, "retain"))
			return wse_setting_fail(
				settings, each->section, "history", 0, err,
				"history = no keeps nothing while nobody subscribes, "
				"so it cannot go with retain = yes");
	}
	return WSE_OK;
}

void wse_host_free(wse_host **host)
{
	if (!*host)
		return;
	wse_host_stop(*host);
	wse_plugin *instance, *next;
	LL_FOREACH_SAFE((*host)->instances, instance, next)
		wse_instance_free(&instance);
	wse_instance_free(&(*host)->built_in);
	free(*host);
	*host = NULL;
}

/* Running */

static wse_plugin *instance_of(const wse_host *host, const wse_source *source)
{
	wse_plugin *instance = source == wse_catalog_built_in(host->stage.catalog)
	                               ? host->built_in
	                               : find_instance(host, wse_source_name(source));
	WSE_ASSERT(instance);
	return instance;
}

static void start_all(void *arg)
{
	wse_host *host = arg;
	wse_instance_start(host->built_in, wse_catalog_built_in(host->stage.catalog));
	const wse_source *source;
	for (size_t i = 0; (source = wse_catalog_at(host->stage.catalog, i)); i++)
		wse_instance_start(instance_of(host, source), source);
}

static void resume_all(void *arg)
{
	wse_host *host = arg;
	wse_plugin *instance;
	if (!wse_gate_is_open(host->stage.gate))
		return;
	LL_FOREACH(host->instances, instance)
		wse_callbacks_resume(instance);
}

static void stop_all(void *arg)
{
	wse_host *host = arg;
	wse_instance_stop(host->built_in);
	wse_plugin *instance;
	LL_FOREACH(host->instances, instance)
		wse_instance_stop(instance);
}

wse_status wse_host_start(wse_host *host, const wse_service *service, wse_error *err)
{
	wse_stage *stage = &host->stage;
	stage->catalog = service->reading.catalog;
	stage->pool = service->pool;
	stage->manager = service->manager;
	stage->limits = wse_limits_read(stage->settings);
	WSE_TRY(wse_loop_new("plugins", &stage->loop, err));
	if (wse_loop_start(stage->loop, err) != WSE_OK) {
		wse_loop_free(&stage->loop);
		return err->status;
	}
	stage->gate = wse_gate_new(stage->pool, stage->loop, resume_all, host);
	stage->announcer = wse_announcer_new(stage->pool);
	host->publishers = wse_publishers_new(&(wse_publishers_parts){
		stage->settings, stage->catalog, stage->pool, stage->loop, stage->announcer });
	wse_loop_call(stage->loop, start_all, host);
	/* A pool that is full or failing holds what it was given, and must not stop the start. */
	wse_error held_up;
	wse_pool_flush(stage->pool, &held_up);
	return WSE_OK;
}

void wse_host_stop(wse_host *host)
{
	if (!host || !host->stage.loop)
		return;
	wse_gate_release(host->stage.gate);
	wse_loop_call(host->stage.loop, stop_all, host);
	wse_loop_stop(host->stage.loop);
	wse_publishers_free(&host->publishers);
	wse_announcer_free(&host->stage.announcer);
	wse_loop_free(&host->stage.loop);
	wse_gate_free(&host->stage.gate);
}

wse_publishers *wse_host_publishers(const wse_host *host)
{
	return host->publishers;
}

wse_status wse_host_find_inbox(const wse_host *host, const char *name, wse_source **source_r,
                               wse_error *err)
{
	WSE_TRY(wse_catalog_find(host->stage.catalog, NULL, name, source_r, err));
	if (wse_host_takes_publications(host, *source_r))
		return WSE_OK;
	return wse_fail(
		err, WSE_CONFLICT,
		"source \"%s\" takes no publications: its events come from the plugin \"%s\"",
		wse_source_name(*source_r), wse_host_plugin_name(host, *source_r));
}

wse_status wse_host_commit(const wse_host *host, const wse_source *source, const wse_labels *labels,
                           wse_content content, wse_span data, wse_error *err)
{
	return wse_instance_commit(instance_of(host, source), labels, content, data, err);
}

wse_status wse_host_subscribe(wse_host *host, const wse_scope *scope, wse_beginning beginning,
                              wse_server_handler *handler, void *arg, wse_error *err)
{
	return wse_taps_open_for_program(host->built_in, scope, beginning, handler, arg, err);
}

void wse_host_unsubscribe(wse_host *host, wse_server_handler *handler, void *arg)
{
	wse_taps_close_for_program(host->built_in, handler, arg);
}

wse_status wse_host_check_reply(const wse_host *host, const wse_source_reply *reply, wse_error *err)
{
	if (!reply->source)
		return wse_fail(err, WSE_UNAVAILABLE, "%s", reply->reason);
	WSE_TRY(wse_instance_check(find_instance(host, reply->source), err));
	for (size_t i = 0; i < reply->row_count; i++) {
		const char *target = reply->rows[i].target;
		if (!i || !wse_same(target, reply->rows[i - 1].target))
			WSE_TRY(wse_publishers_check(host->publishers, reply->source, target, err));
	}
	return WSE_OK;
}

/* About one source */

const char *wse_host_plugin_name(const wse_host *host, const wse_source *source)
{
	return instance_of(host, source)->library.descriptor->name;
}

bool wse_host_takes_publications(const wse_host *host, const wse_source *source)
{
	return instance_of(host, source)->library.descriptor->takes_publications;
}

bool wse_host_keeps_events(const wse_host *host, const wse_source *source)
{
	return wse_instance_keeps_events(instance_of(host, source));
}

wse_status wse_host_check_source(const wse_host *host, const wse_source *source, wse_error *err)
{
	return wse_instance_check(instance_of(host, source), err);
}

wse_status wse_host_check_subjects(const wse_host *host, const wse_source *source,
                                   const char *pattern, wse_error *err)
{
	WSE_TRY(wse_host_check_source(host, source, err));
	return wse_publishers_check(host->publishers, wse_source_name(source), pattern, err);
}

unsigned long wse_host_complaints(const wse_host *host, const wse_source *source)
{
	return wse_instance_complaints(instance_of(host, source));
}

wse_status wse_host_ask_state(const wse_host *host, const wse_source *source, const char *pattern,
                              int64_t patience, void (*visit)(const wse_event *event, void *arg),
                              void *arg, wse_error *err)
{
	int64_t timeout = wse_source_answer_timeout(source);
	return wse_queries_ask(instance_of(host, source)->queries, pattern,
	                       WSE_MIN(timeout, patience), visit, arg, err);
}

void wse_host_add_via(const wse_host *host, const wse_source *source, wse_text *out)
{
	wse_instance_add_via(instance_of(host, source), out);
}
