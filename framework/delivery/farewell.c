#include "delivery/farewell.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/utf16.h"
#include "delivery/retry.h"
#include "delivery/sender.h"

#define GIVE_UP WSE_MINUTES(1)

struct farewell {
	wse_errand errand; /* first, for `abandon` */
	wse_task task;
	wse_notifier *notifier;
	wse_subscription *subscription;
	wse_end_cause cause;
	char *reason;
	wse_uuid id;
	wse_failures failures;
};

static void finish(wse_errand *errand)
{
	struct farewell *farewell = (struct farewell *)errand;
	wse_errand_close(errand);
	wse_subscription_unref(&farewell->subscription);
	free(farewell->reason);
	free(farewell);
}

static bool compose(void *arg, wse_text *headers, wse_text *body)
{
	const struct farewell *farewell = arg;
	const wse_terms *terms = wse_subscription_terms(farewell->subscription);
	wse_message message = {
		.subscription = farewell->subscription,
		.id = farewell->id.text,
		.action = "",
	};
	terms->dialect->write_end(&message, farewell->cause, farewell->reason, body);
	if (terms->batching.utf16)
		wse_utf16_encode(body);
	terms->dialect->add_headers(&message, true, wse_text_span(body), headers);
	return true;
}

static void on_response(void *arg, const wse_response *response)
{
	struct farewell *farewell = arg;
	farewell->errand.post = NULL;
	/* The message is one-way: an EndTo that has answered at all has seen it. */
	int64_t pause = response->status ? -1
	                                 : wse_retry_pause(&farewell->failures, &(wse_retry){ 0 },
	                                                   GIVE_UP, 0);
	if (pause >= 0) {
		wse_errand_wait(&farewell->errand, wse_now() + pause);
		return;
	}
	if (!response->status)
		wse_log_line(WSE_WARNING, "subscription %s: its EndTo could not be told: %s",
		             wse_subscription_id(farewell->subscription), response->failure);
	finish(&farewell->errand);
}

static void attempt(void *arg)
{
	struct farewell *farewell = arg;
	wse_post_request request = {
		.sink = wse_subscription_terms(farewell->subscription)->end_to,
		.subscription = farewell->subscription,
		.local = wse_subscription_origin(farewell->subscription)->local,
		.compose = compose,
		.done = on_response,
		.arg = farewell,
	};
	wse_errand_post(&farewell->errand, &request);
}

static void begin(void *arg)
{
	struct farewell *farewell = arg;
	wse_errand_open(&farewell->errand);
	attempt(farewell);
	wse_engine_lock(farewell->notifier);
	wse_sender_task_done(farewell->errand.sender);
	wse_engine_unlock(farewell->notifier);
}

void wse_farewell_send(wse_notifier *notifier, wse_subscription *subscription, wse_end_cause cause,
                       const char *reason)
{
	const wse_terms *terms = wse_subscription_terms(subscription);
	if (!terms->end_to || !terms->dialect->write_end)
		return;
	struct farewell *farewell = WSE_NEW(struct farewell);
	*farewell = (struct farewell){
		.errand = { .timer = { .run = attempt, .arg = farewell }, .abandon = finish },
		.task = { .run = begin, .arg = farewell },
		.notifier = notifier,
		.subscription = wse_subscription_ref(subscription),
		.cause = cause,
		.reason = wse_strdup(reason),
		.id = wse_uuid_new(),
	};
	wse_engine_lock(notifier);
	farewell->errand.sender = wse_senders_choose(notifier->senders, false);
	wse_sender_hand(farewell->errand.sender, &farewell->task);
	wse_engine_unlock(notifier);
}
