#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cli/command.h"
#include "cli/format.h"
#include "cli/output.h"
#include "cli/pulse.h"
#include "cli/remote.h"
#include "cli/url.h"

/* Large enough for one sync to be cheap, and well within the default limits.batch. */
#define BATCH_SIZE ((size_t)1 << 20)
/* Well within the two minutes for which a cluster knows a key. */
#define RETRY_TIME WSE_SECONDS(90)

struct publishing {
	cli_input input;
	cli_format format;
	cli_remote *remote;
	char *path;
	size_t cut_size;  /* what a batch may take, once a cluster has refused more; else 0 */
	wse_span batch;   /* the last that was sent */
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

/* The whole lines at the start of `rest` that fit in a batch, and at least one. */
static wse_span next_batch(const struct publishing *self, wse_span rest)
{
	if (!self->cut_size || rest.size <= self->cut_size)
		return rest;
	const char *end = memrchr(rest.data, '\n', self->cut_size);
	if (!end)
		end = memchr(rest.data, '\n', rest.size);
	return end ? (wse_span){ rest.data, (size_t)(end + 1 - rest.data) } : rest;
}

/* `refusal_r` is the HTTP status of a refusal, or else 0. */
static wse_status post(struct publishing *self, json_int_t *refusal_r, wse_error *err)
{
	cli_call call = { "POST", self->path, self->format.content_type, self->batch };
	json_t *answer = NULL;
	wse_status status = cli_remote_call(self->remote, &call, &answer, err);
	*refusal_r = json_integer_value(json_object_get(answer, "status"));
	json_decref(answer);
	return status;
}

/* Only a cluster answers 504, and only a cluster knows a batch again by its key. */
static wse_status post_until_certain(struct publishing *self, json_int_t *refusal_r, wse_error *err)
{
	cli_remote_change_key(self->remote);
	int64_t deadline = wse_now() + RETRY_TIME;
	wse_status status = post(self, refusal_r, err);
	bool may_repeat = *refusal_r == 504;
	self->in_doubt = may_repeat || status == WSE_FAILED;
	if (may_repeat)
		cli_say("%s; trying again", err->text);
	while (may_repeat && status != WSE_OK && *refusal_r / 100 != 4 && wse_now() < deadline) {
		sleep(1);
		status = post(self, refusal_r, err);
	}
	return status;
}

/* How large lines are as events depends on their labels, so only the cluster can tell. */
static bool cut_smaller(struct publishing *self, json_int_t refusal, const wse_error *err)
{
	if (refusal != 413 || !strstr(err->text, "a cluster takes") || !self->format.by_line ||
	    count_lines(self->batch) < 2)
		return false;
	self->cut_size = self->batch.size / 2;
	return true;
}

static wse_status send_batch(struct publishing *self, wse_span rest, wse_error *err)
{
	json_int_t refusal = 0;
	wse_status status;
	do {
		self->batch = next_batch(self, rest);
		status = post_until_certain(self, &refusal, err);
	} while (status != WSE_OK && cut_smaller(self, refusal, err));
	if (refusal == 400 && self->format.guessed)
		wse_fail(err, status, "%s (read as %s; --format overrides that)", err->text,
		         self->format.content_type);
	return status;
}

static wse_status send_lines(struct publishing *self, wse_error *err)
{
	wse_span rest = { self->input.held.data, self->input.whole_lines };
	do {
		WSE_TRY(send_batch(self, rest, err));
		self->in_doubt = false;
		self->committed += count_lines(self->batch);
		rest = (wse_span){ rest.data + self->batch.size, rest.size - self->batch.size };
	} while (rest.size);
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
			WSE_TRY(send_lines(self, err));
	} while (!self->input.ended);
	return WSE_OK;
}

/* Says the cause, and leaves in `err` what became of the input. */
static wse_status account_for_input(const struct publishing *self, wse_error *err)
{
	cli_say("%s", err->text);
	size_t next = self->committed + 1;
	if (self->in_doubt)
		return wse_fail(err, err->status,
		                "lines %zu to %zu were committed either all or not at all; those "
		                "before them were, and those after them were not",
		                next, self->committed + count_lines(self->batch));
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
