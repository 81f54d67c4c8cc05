/* A request that its handler leaves to another node. */
#include "base/memory.h"
#include "server/connection.h"

void *wse_request_relay(const wse_request *request)
{
	return request->connection->site->relay.arg;
}

void wse_request_set_detour(wse_request *request, wse_detour detour)
{
	WSE_ASSERT(!request->detour.arg);
	request->detour = detour;
}

void *wse_request_detour(const wse_request *request)
{
	return request->detour.arg;
}

void wse_request_divert(wse_request *request)
{
	WSE_ASSERT(request->detour.arg && !request->answered);
	request->diverted = true;
}

bool wse_request_escapes_refusal(const wse_request *request)
{
	return request->diverted ||
	       (request->detour.arg && request->detour.is_due(request->detour.arg));
}

void wse_request_take_detours(wse_request *request)
{
	while (request->diverted) {
		request->diverted = false;
		wse_text_free(&request->reply_headers);
		request->detour.take(request->detour.arg);
	}
}

void wse_request_run_again(wse_request *request)
{
	request->binding.route->handle(request, request->binding.context);
}

bool wse_request_must_end(const wse_request *request)
{
	return request->connection->site->stopping;
}

bool wse_request_is_forwarded(const wse_request *request)
{
	return request->connection->stay != NULL;
}

int64_t wse_request_waited(const wse_request *request)
{
	return request->waited;
}

void wse_request_add_waited(wse_request *request, int64_t ms)
{
	request->waited += ms;
}

const char *wse_request_note(const wse_request *request)
{
	return request->note;
}

void wse_request_set_note(wse_request *request, const char *note)
{
	wse_replace(&request->note, note);
}

void wse_request_replace_body(wse_request *request, wse_text *body)
{
	wse_text_free(&request->body.text);
	request->body.text = *body;
	*body = (wse_text){ 0 };
}
