#include "host/instance.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "host/callbacks.h"

#define QUIET_TIME WSE_SECONDS(10)

wse_plugin *wse_instance_new(const wse_stage *stage, const char *name, wse_library library)
{
	wse_plugin *self = WSE_NEW(wse_plugin);
	self->stage = stage;
	self->name = wse_strdup(name);
	self->section = wse_strf("source %s", name);
	self->library = library;
	if (library.descriptor->state_size)
		self->state = wse_alloc(library.descriptor->state_size);
	pthread_mutex_init(&self->lock, NULL);
	wse_fail(&self->health, WSE_UNAVAILABLE, "its plugin has not started");
	return self;
}

void wse_instance_free(wse_plugin **self_p)
{
	wse_plugin *self = *self_p;
	wse_library_close(&self->library);
	pthread_mutex_destroy(&self->lock);
	free(self->state);
	free(self->checkpoint);
	free(self->section);
	free(self->name);
	free(self);
	*self_p = NULL;
}

/* Its life */

static void set_health(wse_plugin *self, wse_status status, const char *why)
{
	pthread_mutex_lock(&self->lock);
	wse_fail(&self->health, status, "%s", why);
	pthread_mutex_unlock(&self->lock);
}

wse_status wse_instance_check(wse_plugin *self, wse_error *err)
{
	pthread_mutex_lock(&self->lock);
	wse_status status = self->health.status;
	if (status != WSE_OK)
		*err = self->health;
	pthread_mutex_unlock(&self->lock);
	return status;
}

static wse_status read_checkpoint(wse_plugin *self, wse_pool *pool)
{
	wse_text checkpoint = { 0 };
	wse_error err;
	wse_status status = wse_pool_read_checkpoint(pool, self->name, &checkpoint, &err);
	if (checkpoint.size)
		self->checkpoint = wse_text_take(&checkpoint);
	wse_text_free(&checkpoint);
	return status == WSE_OK ? WSE_OK : wse_give_up(self, "%s", err.text);
}

void wse_instance_start(wse_plugin *self, const wse_source *source, wse_pool *pool)
{
	const wse_plugin_descriptor *descriptor = self->library.descriptor;
	self->retains = wse_source_retains(source);
	self->takes_calls = true;
	wse_status status = read_checkpoint(self, pool);
	if (status == WSE_OK && descriptor->start)
		status = descriptor->start(self);
	if (status != WSE_OK && self->takes_calls)
		wse_give_up(self, "its start function returned an error");
	if (self->takes_calls)
		set_health(self, WSE_OK, "");
	self->needs_stop = status == WSE_OK;
}

void wse_instance_stop(wse_plugin *self)
{
	wse_callbacks_end(self);
	if (self->needs_stop && self->library.descriptor->stop)
		self->library.descriptor->stop(self);
	self->needs_stop = false;
	set_health(self, WSE_UNAVAILABLE, "its plugin has stopped");
	if (self->unheard)
		wse_log(self, WSE_WARNING, "%lu more warnings were not shown", self->unheard);
}

wse_status wse_give_up(wse_plugin *self, const char *format, ...)
{
	wse_text cause = { 0 };
	va_list arguments;
	va_start(arguments, format);
	wse_text_vaddf(&cause, format, arguments);
	va_end(arguments);
	char *why = wse_strf("the plugin %s %s: %s", self->library.descriptor->name,
	                     self->needs_stop ? "gave up" : "failed to start", cause.data);
	wse_log(self, WSE_ERROR, "%s", why);
	set_health(self, WSE_UNAVAILABLE, why);
	if (wse_loop_is_current(self->stage->loop))
		wse_callbacks_end(self);
	free(why);
	wse_text_free(&cause);
	return WSE_FAILED;
}

/* Its log */

void wse_log(const wse_plugin *self, wse_log_level level, const char *format, ...)
{
	wse_text message = { 0 };
	va_list arguments;
	va_start(arguments, format);
	wse_text_vaddf(&message, format, arguments);
	va_end(arguments);
	wse_log_line(WSE_MIN(level, WSE_DEBUG), "source %s: %s", self->name, message.data);
	wse_text_free(&message);
}

void wse_instance_complain(wse_plugin *self, const char *what, const char *why)
{
	pthread_mutex_lock(&self->lock);
	bool is_quiet = wse_now() < self->quiet_until;
	unsigned long unheard = self->unheard;
	self->unheard = is_quiet ? unheard + 1 : 0;
	if (!is_quiet)
		self->quiet_until = wse_now() + QUIET_TIME;
	pthread_mutex_unlock(&self->lock);
	if (is_quiet)
		return;
	if (unheard)
		wse_log(self, WSE_WARNING, "%lu more warnings were not shown", unheard);
	wse_log(self, WSE_WARNING, "%s: %s", what, why);
}

/* What it may ask about itself */

const char *wse_name(const wse_plugin *self)
{
	return self->name;
}

void *wse_state(wse_plugin *self)
{
	return self->state;
}

const char *wse_checkpoint(const wse_plugin *self)
{
	return self->checkpoint;
}

static bool is_declared(const wse_plugin *self, const char *option)
{
	if (wse_settings_option(self->stage->settings, self->section, option))
		return true;
	wse_log(self, WSE_ERROR, "the plugin reads the option \"%s\", which it does not declare",
	        option);
	return false;
}

const char *wse_config_item(const wse_plugin *self, const char *option, size_t index)
{
	if (!is_declared(self, option))
		return NULL;
	return wse_setting_item(self->stage->settings, self->section, option, index);
}

const char *wse_config_text(const wse_plugin *self, const char *option)
{
	return wse_config_item(self, option, 0);
}

int64_t wse_config_number(const wse_plugin *self, const char *option)
{
	if (!is_declared(self, option))
		return 0;
	return wse_setting_number(self->stage->settings, self->section, option);
}

int64_t wse_config_ms(const wse_plugin *self, const char *option)
{
	return wse_config_number(self, option);
}

bool wse_config_flag(const wse_plugin *self, const char *option)
{
	return wse_config_number(self, option) != 0;
}
