#include "cli/command.h"
#include "cli/listing.h"

static wse_status run(const cli_arguments *arguments, wse_error *err)
{
	json_t *answer = NULL;
	wse_status status = cli_ask_subscription(arguments, "DELETE", "", &answer, err);
	json_decref(answer);
	return status;
}

const cli_command cli_cancel = {
	.name = "cancel",
	.operands = "UUID",
	.least_operands = 1,
	.most_operands = 1,
	.options = CLI_CONNECTION,
	.summary = "End a subscription",
	.check = cli_check_uuid,
	.run = run,
};
