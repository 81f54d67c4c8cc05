#include "forward/canvass.h"

#include "base/clock.h"
#include "base/memory.h"
#include "forward/forwarder.h"

typedef struct {
	wse_canvasser canvasser;
	int64_t deadline;
	size_t count;
	wse_ticket **tickets;
} canvass;

typedef struct {
	const wse_node *self;
	wse_node *nodes;
	size_t count;
} roll;

static bool is_complete(const canvass *self)
{
	for (size_t i = 0; i < self->count; i++) {
		if (!wse_ticket_is_settled(self->tickets[i]))
			return false;
	}
	return true;
}

static void hear(const canvass *self, wse_ticket *ticket)
{
	wse_text parcel;
	if (!wse_ticket_is_settled(ticket) ||
	    wse_ticket_take_answer(ticket, &parcel, &(wse_error){ 0 }) != WSE_OK)
		return;
	wse_answer answer = wse_answer_unpack(wse_text_span(&parcel));
	if (answer.status == 200)
		self->canvasser.heard(answer.body, self->canvasser.arg);
	wse_text_free(&parcel);
}

static void conclude(canvass *self, bool hung_up)
{
	for (size_t i = 0; i < self->count; i++) {
		hear(self, self->tickets[i]);
		wse_ticket_close(&self->tickets[i], false);
	}
	self->canvasser.conclude(hung_up, self->canvasser.arg);
	free((void *)self->tickets);
	free(self);
}

static void resume(wse_request *request, wse_resume_cause cause, void *arg)
{
	canvass *self = arg;
	if (cause == WSE_RESUME_WOKEN && !is_complete(self))
		wse_request_park(request, self->deadline, resume, self);
	else
		conclude(self, cause == WSE_RESUME_HUNG_UP);
}

static void add_other(const wse_node *node, unsigned shards WSE_UNUSED, void *arg)
{
	roll *others = arg;
	if (wse_same(node->id.text, others->self->id.text))
		return;
	others->nodes = wse_resize(others->nodes, others->count + 1, sizeof(wse_node));
	others->nodes[others->count++] = *node;
}

void wse_canvass(wse_request *request, int64_t wait, wse_canvasser canvasser)
{
	const wse_forwarder *forwarder = wse_request_relay(request);
	roll others = { .self = wse_cluster_self(forwarder->channel.cluster) };
	wse_cluster_each_node(forwarder->channel.cluster, add_other, &others);
	if (!others.count) {
		canvasser.conclude(false, canvasser.arg);
		return;
	}
	canvass *self = WSE_NEW(canvass);
	*self = (canvass){ canvasser, wse_now() + wait, others.count,
		           wse_resize(NULL, others.count, sizeof(wse_ticket *)) };
	wse_request_park(request, self->deadline, resume, self);
	for (size_t i = 0; i < others.count; i++)
		self->tickets[i] = wse_ticket_open(forwarder->tickets, &others.nodes[i], request);
	free(others.nodes);
}
