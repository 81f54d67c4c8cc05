#include "api/survey.h"

#include <uthash.h>

#include "base/memory.h"
#include "cluster/cluster.h"
#include "forward/canvass.h"
#include "server/parcel.h"

#define LONGEST_WAIT 2000

/* Its strings are in its return's text. */
typedef struct {
	const char *id;
	const char *node;
	wse_span report;
	UT_hash_handle hh;
} entry;

struct wse_survey {
	wse_request *request;
	const wse_service *service;
	wse_survey_reader *reader;
	wse_text *returns; /* one from each node: its name, and then an id and a report for each */
	size_t return_count;
	entry *entries;
};

static void pack_report(wse_text *parcel, const wse_feed_report *report)
{
	wse_parcel_add_number(parcel, report->state);
	wse_parcel_add_number(parcel, (int64_t)report->sent);
	wse_parcel_add_number(parcel, (int64_t)report->dropped);
	wse_parcel_add_number(parcel, (int64_t)report->waiting);
	wse_parcel_add_number(parcel, report->more_waiting);
	wse_parcel_add(parcel, report->last_error);
}

static void unpack_report(wse_span *parcel, wse_feed_report *report_r)
{
	uint64_t state = (uint64_t)wse_parcel_take_number(parcel);
	*report_r = (wse_feed_report){ .state = state < WSE_FEED_STATES ? state : WSE_FEED_ACTIVE };
	report_r->sent = (uint64_t)wse_parcel_take_number(parcel);
	report_r->dropped = (uint64_t)wse_parcel_take_number(parcel);
	report_r->waiting = (uint64_t)wse_parcel_take_number(parcel);
	report_r->more_waiting = wse_parcel_take_number(parcel);
	wse_copy_cut(report_r->last_error, sizeof(report_r->last_error), wse_parcel_take(parcel));
}

static const wse_uuid *id_of(const wse_feed *feed)
{
	return &wse_subscription_origin(wse_feed_subscription(feed))->id;
}

struct own_return {
	wse_manager *manager;
	wse_text parcel;
};

static void add_if_here(wse_feed *feed, void *arg)
{
	struct own_return *own = arg;
	if (!wse_manager_is_here(own->manager, id_of(feed)))
		return;
	wse_feed_report report;
	wse_feed_describe(feed, false, &report);
	wse_parcel_add(&own->parcel, id_of(feed)->text);
	pack_report(&own->parcel, &report);
}

static void make_return(wse_request *request, const wse_service *service)
{
	struct own_return own = { .manager = service->manager };
	wse_parcel_add(&own.parcel, wse_cluster_self(service->cluster)->name);
	wse_manager_each(service->manager, wse_request_caller(request), add_if_here, &own);
	wse_reply(request, 200, "application/octet-stream", wse_text_span(&own.parcel));
	wse_text_free(&own.parcel);
}

static void enter_return(wse_span body, void *arg)
{
	wse_survey *survey = arg;
	survey->returns = wse_resize(survey->returns, survey->return_count + 1, sizeof(wse_text));
	wse_text *copy = &survey->returns[survey->return_count++];
	*copy = (wse_text){ 0 };
	wse_text_add_span(copy, body);

	wse_span rest = wse_text_span(copy);
	const char *node = wse_parcel_take(&rest);
	while (rest.size) {
		entry *next = WSE_NEW(entry);
		next->node = node;
		next->id = wse_parcel_take(&rest);
		next->report = rest;
		unpack_report(&rest, &(wse_feed_report){ 0 });
		HASH_ADD_KEYPTR(hh, survey->entries, next->id, strlen(next->id), next);
	}
}

static void conclude(bool hung_up, void *arg)
{
	wse_survey *survey = arg;
	if (!hung_up)
		survey->reader(survey->request, survey->service, survey);
	entry *each = survey->entries;
	HASH_CLEAR(hh, survey->entries);
	for (entry *next = NULL; each; each = next) {
		next = each->hh.next;
		free(each);
	}
	for (size_t i = 0; i < survey->return_count; i++)
		wse_text_free(&survey->returns[i]);
	free(survey->returns);
	free(survey);
}

void wse_survey_take(wse_request *request, const wse_service *service, wse_survey_reader *reader)
{
	if (wse_request_is_forwarded(request)) {
		make_return(request, service);
		return;
	}
	wse_survey *survey = WSE_NEW(wse_survey);
	*survey = (wse_survey){ request, service, .reader = reader };
	if (service->cluster)
		wse_canvass(request, LONGEST_WAIT,
		            (wse_canvasser){ enter_return, conclude, survey });
	else
		conclude(false, survey);
}

const char *wse_survey_describe(const wse_survey *survey, wse_feed *feed, wse_feed_report *report_r)
{
	const wse_service *service = survey->service;
	const entry *found = NULL;
	HASH_FIND_STR(survey->entries, id_of(feed)->text, found);
	if (found) {
		unpack_report(&(wse_span){ found->report.data, found->report.size }, report_r);
		return found->node;
	}
	wse_feed_describe(feed, false, report_r);
	if (!service->cluster || !wse_manager_is_here(service->manager, id_of(feed)))
		return NULL;
	return wse_cluster_self(service->cluster)->name;
}
