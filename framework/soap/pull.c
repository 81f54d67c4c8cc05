#include "soap/pull.h"

#include "base/clock.h"
#include "base/memory.h"
#include "soap/reply.h"

typedef struct wse_puller {
	wse_call *call;
	wse_feed *feed;
	wse_soap_pull pull;
	char *receipt;
	int64_t deadline;
	wse_waiter waiter;
} wse_puller;

static void wake(void *request)
{
	wse_request_wake(request);
}

void wse_call_pull(wse_call *call, wse_feed **feed, const wse_soap_pull *pull)
{
	call->puller = WSE_NEW(wse_puller);
	*call->puller = (wse_puller){
		.call = call,
		.feed = *feed,
		.pull = *pull,
		.receipt = wse_strdup(pull->receipt),
		.deadline = wse_now() + pull->wait,
		.waiter = { .wake = wake, .arg = call->request },
	};
	*feed = NULL;
}

static void free_puller(wse_puller *puller)
{
	if (puller->call)
		wse_call_free(&puller->call);
	wse_feed_unref(&puller->feed);
	free(puller->receipt);
	free(puller);
}

static wse_batching batching_of(const wse_puller *puller)
{
	const wse_call *call = puller->call;
	size_t hint = puller->pull.size_hint;
	size_t preferred = hint ? WSE_MIN(hint, WSE_SOAP_SAFE_SIZE) : WSE_SOAP_SAFE_SIZE;
	return (wse_batching){
		.max_events = puller->pull.max_events,
		.max_size = call->max_size ? call->max_size : preferred,
		.oversize = call->max_size ? WSE_OVERSIZE_REFUSE : WSE_OVERSIZE_SEND,
		.utf16 = call->utf16,
	};
}

static void on_written(bool written, void *arg)
{
	wse_feed *feed = arg;
	wse_pull_finish(feed, written);
	wse_feed_unref(&feed);
}

/* Answers with the next batch, if there is one. */
static wse_status take(wse_puller *puller, bool even_empty, bool *taken_r)
{
	wse_call *call = puller->call;
	wse_pull_request request = {
		.format = puller->pull.format,
		.context = call,
		.batching = batching_of(puller),
		.receipt = puller->receipt,
		.even_empty = even_empty,
	};
	wse_status status = WSE_OK;
	if (puller->pull.answer_first)
		status = puller->pull.answer_first(call, puller->feed, puller->pull.max_events,
		                                   taken_r);
	if (*taken_r)
		return WSE_OK;
	if (status == WSE_OK)
		status = wse_pull_take(puller->feed, &request, &call->body, taken_r, &call->err);
	if (status != WSE_OK)
		return wse_call_blame(call, status, puller->pull.fault_for(call));
	if (*taken_r)
		wse_reply_then(call->request, 200, wse_call_content_type(call),
		               wse_text_span(&call->body), on_written, wse_feed_ref(puller->feed));
	return WSE_OK;
}

static void note_waiting(const wse_puller *puller, bool waiting)
{
	if (puller->pull.note_waiting)
		puller->pull.note_waiting(puller->call, puller->feed, waiting);
}

static void resume(wse_request *request, wse_resume_cause cause, void *arg);

static void attempt(wse_puller *puller, bool last_chance)
{
	int64_t now = wse_now();
	int64_t heartbeat_due = wse_pull_heartbeat_due(puller->feed);
	bool over = last_chance || now >= puller->deadline;
	bool taken = false;
	wse_status status = take(
		puller, now >= heartbeat_due || (over && puller->pull.empty_when_idle), &taken);
	if (status == WSE_OK && !taken && !over) {
		wse_request_park(puller->call->request,
		                 now < heartbeat_due ? WSE_MIN(puller->deadline, heartbeat_due)
		                                     : puller->deadline,
		                 resume, puller);
		wse_pull_wait(puller->feed, &puller->waiter);
		note_waiting(puller, true);
		return;
	}
	if (status == WSE_OK && !taken)
		status = wse_fail(&puller->call->err, WSE_TIMED_OUT,
		                  "no event came in time; the subscription goes on, so pull again");
	if (status != WSE_OK)
		wse_call_finish(&puller->call, status);
	free_puller(puller);
}

static void resume(wse_request *request WSE_UNUSED, wse_resume_cause cause, void *arg)
{
	wse_puller *puller = arg;
	wse_pull_stop_waiting(puller->feed, &puller->waiter);
	note_waiting(puller, false);
	if (cause == WSE_RESUME_HUNG_UP)
		free_puller(puller);
	else
		attempt(puller, cause == WSE_RESUME_STOPPING);
}

void wse_call_start_pulling(wse_call **call)
{
	wse_puller *puller = (*call)->puller;
	xmlFreeDoc((*call)->doc);
	(*call)->doc = NULL;
	(*call)->envelope = (wse_envelope){ 0 };
	*call = NULL;
	attempt(puller, false);
}
