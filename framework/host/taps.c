/*
 * Taps are not held back by the gate: a full pool may be waiting for them to read, and what they
 * publish meanwhile is bounded by what it holds.
 */
#include "host/taps.h"

#include <utlist.h>

#include "base/memory.h"
#include "core/filter/subject.h"
#include "delivery/pump.h"
#include "host/instance.h"

typedef struct wse_tap {
	wse_plugin *plugin;
	wse_event_handler *handler; /* NULL once it has ended */
	void *arg;
	wse_feed *feed;
	wse_pump *pump;
	bool is_busy; /* its handler may be running, so whoever called that frees it */
	struct wse_tap *prev, *next;
} tap;

static void end(tap *self)
{
	wse_error ended_already;
	DL_DELETE(self->plugin->taps, self);
	self->handler = NULL;
	wse_pump_free(&self->pump);
	wse_manager_end(self->plugin->stage->manager, self->feed, WSE_END_UNSUBSCRIBED,
	                "its plugin ended it", &ended_already);
	wse_feed_unref(&self->feed);
	if (!self->is_busy)
		free(self);
}

static void rest(tap *self)
{
	self->is_busy = false;
	if (!self->handler)
		free(self);
}

static void notify(const tap *self, const wse_event *event)
{
	wse_notification notification = { .source = event->source,
		                          .subject = event->subject,
		                          .action = event->action,
		                          .time = event->time,
		                          .xml = event->xml.data,
		                          .size = event->xml.size };
	self->handler(self->plugin, &notification, self->arg);
}

static bool take(const wse_event *events, size_t count, void *arg)
{
	tap *self = arg;
	self->is_busy = true;
	for (size_t i = 0; i < count && self->handler; i++)
		notify(self, &events[i]);
	rest(self);
	return true;
}

static void on_ended(void *arg)
{
	tap *self = arg;
	wse_give_up(self->plugin, "its subscription %s was ended",
	            wse_subscription_id(wse_feed_subscription(self->feed)));
}

struct snapshot {
	tap *tap;
	const char *pattern;
	wse_position end; /* from where on the feed brings them */
};

static bool take_retained(const wse_event *event, void *arg)
{
	const struct snapshot *snapshot = arg;
	if (event->position < snapshot->end &&
	    wse_pattern_matches(snapshot->pattern, event->subject)) {
		wse_event ended = *event;
		char *xml = wse_strndup(event->xml.data, event->xml.size);
		ended.xml.data = xml;
		notify(snapshot->tap, &ended);
		free(xml);
	}
	return snapshot->tap->handler != NULL;
}

static wse_status read_retained(tap *self, const wse_scope *scope, wse_error *err)
{
	wse_pool *pool = self->plugin->stage->pool;
	struct snapshot snapshot = { .tap = self, .pattern = scope->pattern };
	WSE_TRY(wse_bookmark_read(wse_feed_bookmark(self->feed).text, wse_pool_identity(pool),
	                          &snapshot.end, err));
	return wse_pool_each_retained(pool, scope->source, NULL, take_retained, &snapshot, err);
}

static wse_status begin_with_retained(tap *self, const wse_scope *scope, wse_error *err)
{
	self->is_busy = true;
	wse_status status = read_retained(self, scope, err);
	if (status != WSE_OK && self->handler)
		end(self);
	rest(self);
	return status;
}

static wse_status attach(const wse_plugin *plugin, const wse_scope *scope, wse_beginning beginning,
                         wse_feed **feed_r, wse_error *err)
{
	wse_source *source = NULL;
	if (!scope->source || wse_same(scope->source, plugin->name))
		return wse_fail(err, WSE_INVALID, "it must name a source other than its own");
	WSE_TRY(wse_catalog_find(plugin->stage->catalog, NULL, scope->source, &source, err));
	WSE_TRY(wse_pattern_check(scope->pattern, err));

	wse_start start = { .kind = beginning == WSE_FROM_EARLIEST ? WSE_START_EARLIEST
		                                                   : WSE_START_NOW };
	wse_selection *selection = wse_selection_new(scope, 1, &(wse_filter *){ NULL });
	char *owner = wse_strf(":%s", plugin->name); /* no user's name starts with a colon */
	wse_status status =
		wse_manager_attach(plugin->stage->manager, owner, &selection, &start, feed_r, err);
	free(owner);
	return status;
}

static wse_status open_tap(wse_plugin *plugin, const wse_scope *scope, wse_beginning beginning,
                           wse_event_handler *handler, void *arg, wse_error *err)
{
	wse_feed *feed = NULL;
	WSE_TRY(attach(plugin, scope, beginning, &feed, err));
	wse_unsubscribe(plugin, handler, arg);
	tap *self = WSE_NEW(tap);
	*self = (tap){ .plugin = plugin, .handler = handler, .arg = arg, .feed = feed };
	self->pump = wse_pump_new(plugin->stage->loop, feed,
	                          &(wse_consumer){ .take = take, .ended = on_ended, .arg = self });
	DL_APPEND(plugin->taps, self);
	return beginning == WSE_FROM_RETAINED ? begin_with_retained(self, scope, err) : WSE_OK;
}

wse_status wse_subscribe(wse_plugin *self, const char *source, const char *pattern,
                         wse_beginning beginning, wse_event_handler *handler, void *arg)
{
	if (!wse_instance_takes_calls(self) || !handler)
		return WSE_INVALID;
	wse_error err;
	wse_scope scope = { source, pattern ? pattern : WSE_EVERY_SUBJECT };
	wse_status status = open_tap(self, &scope, beginning, handler, arg, &err);
	if (status != WSE_OK)
		wse_log(self, WSE_ERROR, "cannot subscribe: %s", err.text);
	return status;
}

void wse_unsubscribe(wse_plugin *self, wse_event_handler *handler, void *arg)
{
	tap *each = wse_instance_takes_calls(self) ? self->taps : NULL;
	while (each && (each->handler != handler || each->arg != arg))
		each = each->next;
	if (each)
		end(each);
}

void wse_taps_end(wse_plugin *self)
{
	while (self->taps)
		end(self->taps);
}
