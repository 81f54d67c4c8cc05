/* POST /subscriptions/UUID/pull. While it waits for events it is parked, and holds no thread. */
#include "delivery/pull.h"

#include "api/routes.h"
#include "api/webhook/cloudevents.h"
#include "api/webhook/terms.h"
#include "api/webhook/webhook.h"
#include "base/clock.h"
#include "base/memory.h"
#include "core/json/fields.h"

#define USUAL_EVENTS 100
#define USUAL_BYTES (1 << 20)
#define USUAL_WAIT WSE_SECONDS(30)

struct puller {
	wse_feed *feed;
	json_t *body; /* holds the receipt */
	wse_pull_request pull;
	int64_t deadline;
	wse_waiter waiter;
};

static void wrap(const wse_message *message, wse_span items, wse_text *out)
{
	wse_text_addf(out, "{\"bookmark\":\"%s\",", message->bookmark);
	if (message->receipt)
		wse_text_addf(out, "\"receipt\":\"%s\",", message->receipt);
	wse_text_add(out, "\"events\":[");
	wse_text_add_span(out, items);
	wse_text_add(out, "]}\n");
}

static const wse_format format = {
	.reports_loss = true,
	.item = wse_cloudevents_add_item,
	.wrap = wrap,
};

static wse_status read_pull(struct puller *puller, wse_span text, wse_error *err)
{
	const wse_terms *terms = wse_subscription_terms(wse_feed_subscription(puller->feed));
	if (terms->dialect != &wse_webhook)
		return wse_fail(err, WSE_INVALID,
		                "this subscription was not made in JSON, and is not pulled here");
	WSE_TRY(wse_json_parse_optional(text, &puller->body, err));
	const json_t *body = puller->body;
	WSE_TRY(wse_field_check_all(body, WSE_FIELDS("maxEvents", "maxBytes", "maxWait", "receipt"),
	                            err));
	WSE_TRY(wse_webhook_read_limits(body, &puller->pull.batching, err));
	WSE_TRY(wse_field_text(body, "receipt", &puller->pull.receipt, err));
	if (puller->pull.receipt && !terms->acknowledged_pull)
		return wse_fail(err, WSE_INVALID,
		                "receipt: this subscription was made without \"acknowledge\"");
	int64_t wait = USUAL_WAIT;
	WSE_TRY(wse_field_duration(body, "maxWait", 0, &wait, err));
	puller->deadline = wse_now() + wait;
	return WSE_OK;
}

static void free_puller(struct puller *puller)
{
	wse_feed_unref(&puller->feed);
	json_decref(puller->body);
	free(puller);
}

static void on_written(bool written, void *arg)
{
	wse_feed *feed = arg;
	wse_pull_finish(feed, written);
	wse_feed_unref(&feed);
}

/* Answers with the next batch or a refusal. False if there is neither yet. */
static bool answer(wse_request *request, struct puller *puller)
{
	wse_text batch = { 0 };
	bool taken = false;
	wse_error err;
	wse_status status = wse_pull_take(puller->feed, &puller->pull, &batch, &taken, &err);
	if (status == WSE_EXPIRED)
		wse_fail(&err, status,
		         "receipt: a later one has been used, or it was not given out here");
	if (status != WSE_OK)
		wse_reply_problem(request, &err);
	else if (taken)
		wse_reply_then(request, 200, "application/json", wse_text_span(&batch), on_written,
		               wse_feed_ref(puller->feed));
	wse_text_free(&batch);
	return taken || status != WSE_OK;
}

static void attempt(wse_request *request, wse_resume_cause cause, void *arg)
{
	struct puller *puller = arg;
	wse_pull_stop_waiting(puller->feed, &puller->waiter);
	puller->pull.even_empty = cause == WSE_RESUME_STOPPING || wse_now() >= puller->deadline;
	if (cause == WSE_RESUME_HUNG_UP || answer(request, puller)) {
		free_puller(puller);
		return;
	}
	wse_request_park(request, puller->deadline, attempt, puller);
	wse_pull_wait(puller->feed, &puller->waiter);
}

static void wake(void *request)
{
	wse_request_wake(request);
}

void wse_api_pull(wse_request *request, void *context)
{
	const wse_service *service = context;
	wse_feed *feed = wse_api_find_or_refuse(request, service->manager);
	if (!feed)
		return;
	struct puller *puller = WSE_NEW(struct puller);
	*puller = (struct puller){
		.feed = feed,
		.pull = { .format = &format,
		          .receipt_optional = true,
		          .batching = { .max_events = USUAL_EVENTS, .max_size = USUAL_BYTES } },
		.waiter = { .wake = wake, .arg = request },
	};
	wse_error err;
	if (read_pull(puller, wse_request_body(request), &err) == WSE_OK) {
		attempt(request, WSE_RESUME_WOKEN, puller);
		return;
	}
	wse_reply_problem(request, &err);
	free_puller(puller);
}
