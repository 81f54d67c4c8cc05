#include "host/host.h"

#include <string.h>
#include <utlist.h>

#include "base/memory.h"
#include "host/callbacks.h"
#include "host/instance.h"
#include "host/queries.h"

struct wse_host {
	wse_stage stage;
	wse_plugin *instances;
};

static const wse_option server_options[] = {
	{ "plugin_dir", WSE_PATH, WSE_PLUGIN_DIR, "The folder that holds the plugins" },
};

static const wse_option source_options[] = {
	{ "plugin", WSE_TEXT, NULL, "The name of a plugin in server.plugin_dir, or a path to one" },
	{ "history", WSE_BOOLEAN, "yes", "Keep its events even while nobody subscribes" },
};

/* Loading */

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
	wse_plugin *instance = wse_instance_new(&host->stage, name, library);
	LL_APPEND(host->instances, instance);
	return WSE_OK;
}

static wse_status load_sources(wse_host *host, wse_settings *settings, wse_error *err)
{
	const char *name;
	for (size_t i = 0; (name = wse_settings_name(settings, "source", i)); i++) {
		char *section = wse_strf("source %s", name);
		wse_status status = load_source(host, settings, name, section, err);
		free(section);
		WSE_TRY(status);
	}
	return WSE_OK;
}

wse_status wse_host_load(wse_settings *settings, wse_host **host_r, wse_error *err)
{
	wse_settings_declare(settings, "server", server_options, WSE_COUNT(server_options));
	wse_settings_declare(settings, "source *", source_options, WSE_COUNT(source_options));
	wse_host *host = WSE_NEW(wse_host);
	host->stage.settings = settings;
	wse_status status = load_sources(host, settings, err);
	if (status != WSE_OK)
		wse_host_free(&host);
	/* Only now, since after a failure the settings would borrow from what was unloaded. */
	for (wse_plugin *each = host ? host->instances : NULL; each; each = each->next)
		wse_settings_declare(settings, each->section, each->library.descriptor->options,
		                     each->library.descriptor->option_count);
	*host_r = host;
	return status;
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
	free(*host);
	*host = NULL;
}

/* Running */

static wse_plugin *instance_of(const wse_host *host, const wse_source *source)
{
	wse_plugin *instance = host->instances;
	while (instance && strcmp(instance->name, wse_source_name(source)) != 0)
		instance = instance->next;
	WSE_ASSERT(instance);
	return instance;
}

static void start_all(void *arg)
{
	wse_host *host = arg;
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
	wse_loop_free(&host->stage.loop);
	wse_gate_free(&host->stage.gate);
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
