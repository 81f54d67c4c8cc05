#include "lease.h"

#include <stdlib.h>

#include "names.h"
#include "request.h"
#include "xml.h"

/* Milliseconds. */
#define SHORTEST_INTERVAL 100

struct leftover {
	char *request;
	struct leftover *next;
};

/* Whole seconds, if the lease is a duration of less than a minute; else 60. */
static long long short_length(const char *text)
{
	if (!text || *text != 'P')
		return 60;
	for (char *unit = NULL;; text = unit) {
		long long count = strtoll(text + 1 + (text[1] == 'T'), &unit, 10);
		if (*unit == 'S' || *unit == '.')
			return count < 60 ? count : 60;
		if (count || !*unit)
			return 60;
	}
}

/* A third of the lease leaves time for a second try. */
static int64_t interval_for(xmlNode *grant)
{
	char *text = xml_text(xml_child(grant, WSE, "Expires"));
	long long seconds = short_length(text);
	free(text);
	return seconds > 0 ? seconds * 1000 / 3 : SHORTEST_INTERVAL;
}

static void go_on(lease *self);

static void on_due(wse_plugin *plugin, void *arg)
{
	lease *self = arg;
	self->renewal_is_due = true;
	wse_after(plugin, self->interval, on_due, self);
	go_on(self);
}

static void take_grant(lease *self, xmlNode *grant)
{
	self->interval = interval_for(grant);
	self->renewal_is_due = false;
	wse_after(self->channel.plugin, self->interval, on_due, self);
}

/* A failure needs no handling here: if the subscription is gone, the next Pull finds that out. */
static void on_reply(void *arg, const soap_reply *reply)
{
	lease *self = arg;
	if (self->held && xml_is(reply->content, WSE, "RenewResponse"))
		take_grant(self, reply->content);
	go_on(self);
}

static char *take_leftover(lease *self)
{
	struct leftover *first = self->leftovers;
	char *request = first->request;
	self->leftovers = first->next;
	free(first);
	return request;
}

static void go_on(lease *self)
{
	if (self->channel.handler)
		return;
	if (self->held && self->renewal_is_due) {
		self->renewal_is_due = false;
		channel_send(&self->channel, request_renew(self->held), 0, on_reply, self);
	} else if (self->leftovers) {
		channel_send(&self->channel, take_leftover(self), 0, on_reply, self);
	}
}

void lease_end(lease *self)
{
	if (!self->held)
		return;
	struct leftover *leftover = malloc(sizeof(*leftover));
	if (!leftover)
		abort();
	*leftover = (struct leftover){ request_unsubscribe(self->held), self->leftovers };
	self->leftovers = leftover;
	replace(&self->held, NULL);
	wse_cancel(self->channel.plugin, on_due, self);
	go_on(self);
}

void lease_hold(lease *self, char *addressee, xmlNode *grant)
{
	lease_end(self);
	self->held = addressee;
	take_grant(self, grant);
}

void lease_free(lease *self)
{
	while (self->leftovers)
		free(take_leftover(self));
	free(self->held);
	fetcher_free(&self->channel.fetcher);
}
