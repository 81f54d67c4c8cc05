/*
 * Taps are not held back by the gate: a full pool may be waiting for them to read, and what they
 * publish meanwhile is bounded by what it holds.
 */
#include "host/taps.h"

#include <utlist.h>

#include "base/log.h"
#include "base/memory.h"
#include "core/filter/subject.h"
#include "delivery/pump.h"
#include "host/far_taps.h"
#include "host/instance.h"

/* It has one handler or the other. */
typedef struct {
	wse_event_handler *of_plugin;
	wse_server_handler *of_program;
	void *arg;
} recipient;

typedef struct wse_tap {
	wse_plugin *plugin;
	recipient to;
	wse_feed *feed; /* NULL once it has ended */
	wse_pump *pump;
	bool is_busy; /* its handler may be running, so whoever called that frees it */
	struct wse_tap *prev, *next;
} tap;

static const char *id_of(const tap *self)
{
	return wse_subscription_id(wse_feed_subscription(self->feed));
}

static void end(tap *self)
{
	wse_error ended_already;
	if (self->plugin->stage->far_taps)
		wse_far_taps_remove(self->plugin->stage->far_taps, id_of(self));
	DL_DELETE(self->plugin->taps, self);
	wse_pump_free(&self->pump);
	wse_manager_end(self->plugin->stage->manager, self->feed, WSE_END_UNSUBSCRIBED,
	                "its callback was withdrawn", &ended_already);
	wse_feed_unref(&self->feed);
	if (!self->is_busy)
		free(self);
}

static void rest(tap *self)
{
	self->is_busy = false;
	if (!self->feed)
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
	if (self->to.of_plugin)
		self->to.of_plugin(self->plugin, &notification, self->to.arg);
	else
		self->to.of_program(&notification, self->to.arg);
}

static bool take(const wse_event *events, size_t count, void *arg)
{
	tap *self = arg;
	self->is_busy = true;
	for (size_t i = 0; i < count && self->feed; i++)
		notify(self, &events[i]);
	rest(self);
	return true;
}

static void on_ended(void *arg)
{
	tap *self = arg;
	const char *id = id_of(self);
	if (self->to.of_plugin) {
		wse_give_up(self->plugin, "its subscription %s was ended", id);
	} else {
		wse_log_line(WSE_ERROR, "subscription %s, the program's own, was ended", id);
		end(self);
	}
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
	return snapshot->tap->feed != NULL;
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
	if (status != WSE_OK && self->feed)
		end(self);
	rest(self);
	return status;
}

static void close_tap(const wse_plugin *plugin, const recipient *to)
{
	tap *each = plugin->taps;
	while (each && (each->to.of_plugin != to->of_plugin ||
	                each->to.of_program != to->of_program || each->to.arg != to->arg))
		each = each->next;
	if (each)
		end(each);
}

typedef struct {
	wse_plugin *plugin;
	recipient to;
	wse_scope scope;
	wse_beginning beginning;
} wish;

static wse_status attach(const wish *wanted, wse_feed **feed_r, wse_error *err)
{
	const wse_stage *stage = wanted->plugin->stage;
	wse_source *source = NULL;
	WSE_TRY(wse_catalog_find(stage->catalog, NULL, wanted->scope.source, &source, err));
	WSE_TRY(wse_pattern_check(wanted->scope.pattern, err));
	if (wanted->beginning == WSE_FROM_RETAINED && !wse_source_retains(source))
		return wse_fail(err, WSE_INVALID, "source \"%s\" needs retain = yes",
		                wanted->scope.source);

	wse_start start = { .kind = wanted->beginning == WSE_FROM_EARLIEST ? WSE_START_EARLIEST
		                                                           : WSE_START_NOW };
	wse_selection *selection = wse_selection_new(&wanted->scope, 1, &(wse_filter *){ NULL });
	/* No user's name starts with a colon. */
	char *owner = wse_strf(":%s", wanted->to.of_plugin ? wanted->plugin->name : "program");
	wse_status status =
		wse_manager_attach(stage->manager, owner, &selection, &start, feed_r, err);
	free(owner);
	return status;
}

static wse_status open_tap(wish wanted, wse_error *err)
{
	if (!wanted.scope.source)
		return wse_fail(err, WSE_INVALID, "a subscription must name its source");
	if (!wanted.scope.pattern)
		wanted.scope.pattern = WSE_EVERY_SUBJECT;
	wse_feed *feed = NULL;
	WSE_TRY(attach(&wanted, &feed, err));
	close_tap(wanted.plugin, &wanted.to);
	tap *self = WSE_NEW(tap);
	*self = (tap){ .plugin = wanted.plugin, .to = wanted.to, .feed = feed };
	self->pump = wse_pump_new(wanted.plugin->stage->loop, feed,
	                          &(wse_consumer){ .take = take, .ended = on_ended, .arg = self });
	DL_APPEND(wanted.plugin->taps, self);
	if (wanted.plugin->stage->far_taps)
		wse_far_taps_add(wanted.plugin->stage->far_taps, id_of(self), &wanted.scope);
	if (wanted.beginning == WSE_FROM_RETAINED)
		return begin_with_retained(self, &wanted.scope, err);
	return WSE_OK;
}

void wse_taps_end(wse_plugin *self)
{
	tap *each, *next;
	DL_FOREACH_SAFE(self->taps, each, next)
		end(each);
}

/* For plugins */

wse_status wse_subscribe(wse_plugin *self, const char *source, const char *pattern,
                         wse_beginning beginning, wse_event_handler *handler, void *arg)
{
	if (!wse_instance_takes_calls(self) || !handler)
		return WSE_INVALID;
	wse_error err;
	wish wanted = {
		self, { .of_plugin = handler, .arg = arg }, { source, pattern }, beginning
	};
	wse_status status =
		wse_same(source, self->name)
			? wse_fail(&err, WSE_INVALID, "it must name a source other than its own")
			: open_tap(wanted, &err);
	if (status != WSE_OK)
		wse_log(self, WSE_ERROR, "cannot subscribe: %s", err.text);
	return status;
}

void wse_unsubscribe(wse_plugin *self, wse_event_handler *handler, void *arg)
{
	if (wse_instance_takes_calls(self))
		close_tap(self, &(recipient){ .of_plugin = handler, .arg = arg });
}

/* For an embedding program */

struct errand {
	wish wanted;
	wse_status status;
	wse_error *err;
};

static void open_on_loop(void *arg)
{
	struct errand *errand = arg;
	errand->status = open_tap(errand->wanted, errand->err);
}

wse_status wse_taps_open_for_program(wse_plugin *holder, const wse_scope *scope,
                                     wse_beginning beginning, wse_server_handler *handler,
                                     void *arg, wse_error *err)
{
	if (!handler)
		return wse_fail(err, WSE_INVALID, "a subscription needs a handler");
	struct errand errand = {
		.wanted = { holder, { .of_program = handler, .arg = arg }, *scope, beginning },
		.err = err
	};
	wse_loop_call(holder->stage->loop, open_on_loop, &errand);
	return errand.status;
}

static void close_on_loop(void *arg)
{
	const wish *unwanted = arg;
	close_tap(unwanted->plugin, &unwanted->to);
}

void wse_taps_close_for_program(wse_plugin *holder, wse_server_handler *handler, void *arg)
{
	wish unwanted = { .plugin = holder, .to = { .of_program = handler, .arg = arg } };
	wse_loop_call(holder->stage->loop, close_on_loop, &unwanted);
}
