#include "base/memory.h"
#include "cli/command.h"
#include "cli/listing.h"

static void describe_waiting(const json_t *subscription, wse_text *out)
{
	wse_text_addf(out, "%" JSON_INTEGER_FORMAT "%s",
	              json_integer_value(json_object_get(subscription, "waiting")),
	              json_is_true(json_object_get(subscription, "moreWaiting")) ? "+" : "");
}

static const cli_column columns[] = {
	{ "ID", "id", NULL },
	{ "SOURCE", NULL, cli_describe_scopes },
	{ "OWNER", "owner", NULL },
	{ "STATE", "state", NULL },
	{ "SENT", "sent", NULL },
	{ "WAITING", NULL, describe_waiting },
	{ "DROPPED", "dropped", NULL },
	{ "EXPIRES", "expires", NULL },
	{ "DELIVERY", NULL, cli_describe_delivery },
};

static wse_status run(const cli_arguments *arguments, wse_error *err)
{
	return cli_list(arguments, "/subscriptions", columns, WSE_COUNT(columns), err);
}

const cli_command cli_subscriptions = {
	.name = "subscriptions",
	.operands = "",
	.options = CLI_CONNECTION | CLI_WITH(CLI_JSON),
	.summary = "List the subscriptions",
	.run = run,
};
