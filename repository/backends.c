#include "repository/backends.h"

#include "base/memory.h"

static const wse_option options[] = {
	{ "repository", WSE_CHOICE, "files|memory",
	  "Where subscriptions are kept: under the state folder, or until the daemon stops" },
	{ "pool", WSE_CHOICE, "sqlite|memory",
	  "Where events are kept: under the state folder, or until the daemon stops" },
};

void wse_backends_declare(wse_settings *settings)
{
	wse_settings_declare(settings, "server", options, WSE_COUNT(options));
}

wse_status wse_backends_check(const wse_settings *settings, wse_error *err)
{
	return wse_pool_check_settings(settings, err);
}

static bool is_in_memory(const wse_settings *settings, const char *key)
{
	return wse_same(wse_setting_text(settings, "server", key), "memory");
}

wse_status wse_backends_open_repository(const wse_settings *settings, const char *state,
                                        wse_repository **repository_r, wse_error *err)
{
	if (is_in_memory(settings, "repository"))
		return wse_repository_open(&wse_repository_in_memory, NULL, repository_r, err);
	char *folder = wse_strf("%s/subscriptions", state);
	wse_status status =
		wse_repository_open(&wse_repository_in_files, folder, repository_r, err);
	free(folder);
	return status;
}

wse_status wse_backends_open_pool(const wse_settings *settings, const char *state,
                                  wse_pool **pool_r, wse_error *err)
{
	char *file = is_in_memory(settings, "pool") ? NULL : wse_strf("%s/pool.db", state);
	wse_status status = wse_pool_open(&wse_pool_in_sqlite, file, settings, pool_r, err);
	free(file);
	return status;
}
