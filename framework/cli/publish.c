#include "base/memory.h"
#include "cli/command.h"
#include "cli/format.h"
#include "cli/output.h"
#include "cli/pulse.h"
#include "cli/remote.h"
#include "cli/url.h"

/* Large enough for one sync to be cheap, and well within the default limits.batch. */
#define BATCH_SIZE ((size_t)1 << 20)

struct publishing {
	cli_input input;
	cli_format format;
	cli_remote *remote;
	char *path;
	size_t committed; /* lines */
	bool in_doubt;    /* a batch was sent and not answered */
};

static char *events_path(const cli_arguments *arguments, const char *publisher)
{
	wse_text path = { 0 };
	wse_text_add(&path, "/sources/");
	cli_url_add(&path, arguments->operands[0]);
	wse_text_add(&path, "/events");
	cli_url_add_parameter(&path, "subject", arguments->options[CLI_SUBJECT]);
	cli_url_add_parameter(&path, "action", arguments->options[CLI_ACTION]);
	cli_url_add_parameter(&path, "publisher", publisher);
	return wse_text_take(&path);
}

static size_t count_lines(wse_span lines)
{
	size_t count = 0;
	for (size_t i = 0; i < lines.size; i++)
		count += lines.data[i] == '\n' || i + 1 == lines.size;
	return count;
}

static wse_status send_batch(struct publishing *self, wse_error *err)
{
	wse_span lines = { self->input.held.data, self->input.whole_lines };
	cli_call call = { "POST", self->path, self->format.content_type, lines };
	json_t *answer = NULL;
	wse_status status = cli_remote_call(self->remote, &call, &answer, err);
	bool is_malformed = json_integer_value(json_object_get(answer, "status")) == 400;
	json_decref(answer);

	self->in_doubt = status == WSE_FAILED;
	if (is_malformed && self->format.guessed)
		wse_fail(err, status, "%s (read as %s; --format overrides that)", err->text,
		         self->format.content_type);
	WSE_TRY(status);
	self->committed += count_lines(lines);
	cli_input_drop_lines(&self->input);
	return WSE_OK;
}

/* Empty input is sent too, so that a wrong source or password is never passed over. */
static wse_status send_all(struct publishing *self, wse_error *err)
{
	do {
		WSE_TRY(self->format.by_line ? cli_input_read_lines(&self->input, BATCH_SIZE, err)
		                             : cli_input_read_all(&self->input, err));
		if (self->input.whole_lines || !self->committed)
			WSE_TRY(send_batch(self, err));
	} while (!self->input.ended);
	return WSE_OK;
}

/* Says the cause, and leaves in `err` what became of the input. */
static wse_status account_for_input(const struct publishing *self, wse_error *err)
{
	cli_say("%s", err->text);
	size_t next = self->committed + 1;
	size_t sent = count_lines((wse_span){ self->input.held.data, self->input.whole_lines });
	if (self->in_doubt)
		return wse_fail(err, err->status,
		                "lines %zu to %zu were committed either all or not at all; those "
		                "before them were, and those after them were not",
		                next, self->committed + sent);
	if (!self->committed)
		return wse_fail(err, err->status, "nothing was committed");
	return wse_fail(err, err->status,
	                "lines 1 to %zu were committed, and nothing from line %zu on (which the "
	                "daemon counts as line 1)",
	                self->committed, next);
}

static wse_status run(const cli_arguments *arguments, wse_error *err)
{
	struct publishing self = { 0 };
	WSE_TRY(cli_input_open(arguments->operands[1], &self.input, err));
	cli_pulse *pulse = NULL;
	wse_status status = cli_remote_open(arguments, &self.remote, err);
	if (status == WSE_OK)
		status = cli_pulse_start(arguments, &pulse, err);
	self.path = events_path(arguments, cli_pulse_id(pulse));
	if (status == WSE_OK)
		status = cli_format_choose(arguments->options[CLI_FORMAT], &self.input,
		                           &self.format, err);
	if (status == WSE_OK && send_all(&self, err) != WSE_OK)
		status = account_for_input(&self, err);
	cli_pulse_stop(&pulse, status == WSE_OK);
	cli_remote_close(&self.remote);
	cli_input_close(&self.input);
	free(self.path);
	return status;
}

static wse_status check(const cli_arguments *arguments, wse_error *err)
{
	return cli_format_check(arguments->options[CLI_FORMAT], err);
}

const cli_command cli_publish = {
	.name = "publish",
	.operands = "SOURCE [FILE]",
	.least_operands = 1,
	.most_operands = 2,
	.options = CLI_CONNECTION | CLI_WITH(CLI_SUBJECT) | CLI_WITH(CLI_ACTION) |
	           CLI_WITH(CLI_FORMAT) | CLI_WITH(CLI_REGISTER),
	.summary = "Publish the events in FILE, or on standard input",
	.check = check,
	.run = run,
};
