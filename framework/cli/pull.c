/* Reads a queue, or any other subscription that is pulled. */
#include "base/clock.h"
#include "base/memory.h"
#include "cli/command.h"
#include "cli/factory.h"
#include "cli/listen/envelope.h"
#include "cli/listen/printer.h"
#include "cli/listing.h"
#include "cli/names.h"

#define PAGE 1000
#define LONG_WAIT WSE_SECONDS(30)

/* WSE_TIMED_OUT if nothing came within `wait`. */
static wse_status pull_once(cli_remote *remote, const char *id, int64_t wait, cli_printer *printer,
                            wse_error *err)
{
	cli_endpoint source = { .address = cli_remote_url(remote, CLI_SOAP_PATH) };
	wse_text request = { 0 };
	cli_write_pull(&source, id, WSE_MIN(cli_printer_room(printer), PAGE), wait, &request);
	free(source.address);

	xmlDoc *reply = NULL;
	wse_status status = cli_post_envelope(remote, &request, &reply, err);
	if (status == WSE_OK)
		status = cli_printer_take(printer, xmlDocGetRootElement(reply), err);
	xmlFreeDoc(reply);
	return status;
}

static wse_status pull_all(cli_remote *remote, const char *id, const cli_plan *plan, wse_error *err)
{
	cli_place place = { 0 };
	cli_printer *printer = cli_printer_new(plan, &place);
	wse_status status = WSE_OK;
	while (cli_printer_room(printer) &&
	       (status == WSE_OK || (status == WSE_TIMED_OUT && plan->count)))
		status = pull_once(remote, id, plan->count ? LONG_WAIT : 1, printer, err);
	cli_printer_free(&printer);
	cli_place_free(&place);
	return status == WSE_TIMED_OUT || status == WSE_FULL ? WSE_OK : status;
}

static wse_status check(const cli_arguments *arguments, wse_error *err)
{
	int64_t count = 0;
	WSE_TRY(cli_check_uuid(arguments, err));
	return cli_option_number(arguments, CLI_COUNT, INT64_MAX, &count, err);
}

static wse_status run(const cli_arguments *arguments, wse_error *err)
{
	cli_plan plan = {
		.mode = &(cli_mode){ .pulls = true },
		.text_only = arguments->options[CLI_TEXT] != NULL,
	};
	WSE_TRY(cli_option_number(arguments, CLI_COUNT, INT64_MAX, &plan.count, err));
	cli_remote *remote = NULL;
	WSE_TRY(cli_remote_open(arguments, &remote, err));
	wse_status status = pull_all(remote, arguments->operands[0], &plan, err);
	cli_remote_close(&remote);
	return status;
}

const cli_command cli_pull_queue = {
	.name = "pull",
	.operands = "UUID",
	.least_operands = 1,
	.most_operands = 1,
	.options = CLI_CONNECTION | CLI_WITH(CLI_COUNT) | CLI_WITH(CLI_TEXT),
	.summary = "Take and print what waits in a queue; with --count, wait for that many",
	.check = check,
	.run = run,
};
