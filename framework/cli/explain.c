#include "base/memory.h"
#include "cli/command.h"
#include "cli/listing.h"

static const cli_column facts[] = {
	{ "Subscription", "id", NULL },
	{ "State", "state", NULL },
	{ "Owner", "owner", NULL },
	{ "Source", NULL, cli_describe_scopes },
	{ "Filter", "filter", NULL },
	{ "Delivery", NULL, cli_describe_delivery },
	{ "EndTo", "endTo", NULL },
	{ "Expires", "expires", NULL },
	{ "Matched", "matched", NULL },
	{ "Filtered out", "filteredOut", NULL },
	{ "Filter failures", "filterFailures", NULL },
	{ "Last filter error", "lastFilterError", NULL },
	{ "Sent", "sent", NULL },
	{ "Waiting", "waiting", NULL },
	{ "Dropped", "dropped", NULL },
	{ "Last error", "lastError", NULL },
	{ "Next attempt", "nextAttempt", NULL },
};

static const cli_column ending_facts[] = {
	{ "Ended", "time", NULL },
	{ "Cause", "cause", NULL },
	{ "Reason", "reason", NULL },
};

static bool has_any(const json_t *subscription, const char *count)
{
	return json_integer_value(json_object_get(subscription, count)) > 0;
}

/* What a person should look at first. */
static const char *verdict(const json_t *subscription)
{
	const char *state = cli_member(subscription, "state", NULL);
	bool is_pulled = !cli_member(subscription, "notifyTo", NULL);
	if (wse_same(state, "paused"))
		return "It is paused, and its events are kept.";
	if (wse_same(state, "failing"))
		return "Its sink is not taking deliveries: see the last error.";
	if (has_any(subscription, "filterFailures"))
		return "Its filter failed on some events, which were not sent.";
	if (has_any(subscription, "waiting"))
		return is_pulled ? "Events wait to be pulled."
		                 : "Events are on their way to the sink.";
	if (has_any(subscription, "dropped"))
		return "It is up to date, but lost events to retention or to a size limit.";
	if (has_any(subscription, "sent"))
		return "It is up to date.";
	if (has_any(subscription, "filteredOut"))
		return "Its filter has turned down every event so far.";
	return "No event of its source and subject has come since it, or the daemon, started.";
}

static wse_status run(const cli_arguments *arguments, wse_error *err)
{
	json_t *answer = NULL;
	wse_status status = cli_ask_subscription(arguments, "GET", &answer, err);
	const json_t *ending = json_object_get(answer, "ended");
	if (ending)
		status = WSE_OK;

	if (status == WSE_OK && arguments->options[CLI_JSON]) {
		cli_print_json(answer);
	} else if (ending) {
		cli_print_record(ending, ending_facts, WSE_COUNT(ending_facts));
	} else if (status == WSE_OK) {
		cli_print_record(answer, facts, WSE_COUNT(facts));
		printf("\n%s\n", verdict(answer));
	}
	json_decref(answer);
	return status;
}

const cli_command cli_explain = {
	.name = "explain",
	.operands = "UUID",
	.least_operands = 1,
	.most_operands = 1,
	.options = CLI_CONNECTION | CLI_WITH(CLI_JSON),
	.summary = "Say why a subscription has or has not been getting events",
	.check = cli_check_uuid,
	.run = run,
};
