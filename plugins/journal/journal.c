/* systemd's journal as Journal events. The checkpoint is the cursor of the last entry read. */
#include <stdlib.h>
#include <string.h>

#include "entry.h"

#define ENTRIES_PER_TURN 128
#define RETRY_MS 1000
/* The checkpoint while no entry has been seen: all that come are new. */
#define BEFORE_ALL "start"

static const wse_option options[] = {
	{ "directory", WSE_PATH, "",
	  "A folder of journal files; this machine's journal unless set" },
	{ "from", WSE_CHOICE, "start|end", "Where to begin, the first time that the source runs" },
	{ "match", WSE_LIST, "", "Only entries with this FIELD=value, as for journalctl" },
};

typedef struct {
	sd_journal *journal;
	bool is_at_unread; /* seeking ended on an entry that has yet to be published */
} reader;

static int next_entry(reader *self)
{
	bool stays = self->is_at_unread;
	self->is_at_unread = false;
	return stays ? 1 : sd_journal_next(self->journal);
}

/* The entries and the place after them commit together, which is why a crash repeats none. */
static void step(wse_plugin *plugin, void *arg)
{
	reader *self = arg;
	wse_batch *batch = wse_batch_new(plugin);
	char *cursor = NULL;
	int result = 1;
	sd_journal_process(self->journal);
	for (int i = 0; i < ENTRIES_PER_TURN && (result = next_entry(self)) > 0; i++) {
		int flaw = entry_add(batch, self->journal);
		if (flaw)
			wse_complain(plugin, "an entry could not be read whole: %s",
			             strerror(-flaw));
		char *later;
		if (sd_journal_get_cursor(self->journal, &later) >= 0) {
			free(cursor);
			cursor = later;
		}
	}
	wse_batch_publish(&batch, cursor);
	free(cursor);

	if (result < 0)
		wse_complain(plugin, "cannot read the journal: %s", strerror(-result));
	if (result != 0 || sd_journal_reliable_fd(self->journal) <= 0)
		wse_after(plugin, result > 0 ? 0 : RETRY_MS, step, self);
}

static void on_change(wse_plugin *plugin, void *self)
{
	step(plugin, self);
}

/* The place is stored at once, so that what is logged while the daemon is down is not skipped. */
static void skip_to_end(wse_plugin *plugin, sd_journal *journal)
{
	char *cursor = NULL;
	if (sd_journal_seek_tail(journal) < 0 || sd_journal_previous(journal) <= 0 ||
	    sd_journal_get_cursor(journal, &cursor) < 0)
		sd_journal_seek_head(journal);
	wse_batch *nothing = wse_batch_new(plugin);
	wse_batch_publish(&nothing, cursor ? cursor : BEFORE_ALL);
	free(cursor);
}

static void resume(wse_plugin *plugin, reader *self, const char *cursor)
{
	if (strcmp(cursor, BEFORE_ALL) == 0 || sd_journal_seek_cursor(self->journal, cursor) < 0 ||
	    sd_journal_next(self->journal) <= 0)
		return;
	self->is_at_unread = sd_journal_test_cursor(self->journal, cursor) <= 0;
	if (self->is_at_unread)
		wse_log(plugin, WSE_WARNING,
		        "the last entry read is gone, or no longer matches; "
		        "any that the journal dropped after it are lost");
}

static wse_status add_matches(wse_plugin *plugin, sd_journal *journal)
{
	const char *match;
	for (size_t i = 0; (match = wse_config_item(plugin, "match", i)); i++)
		if (sd_journal_add_match(journal, match, 0) < 0)
			return wse_give_up(plugin,
			                   "match = %s is not FIELD=value, with FIELD in capitals",
			                   match);
	return WSE_OK;
}

/* The watch begins before the first look, so that no entry slips between. */
static wse_status follow(wse_plugin *plugin, reader *self)
{
	int fd = sd_journal_get_fd(self->journal);
	if (fd < 0)
		return wse_give_up(plugin, "cannot watch the journal: %s", strerror(-fd));
	if (!sd_journal_has_runtime_files(self->journal) &&
	    !sd_journal_has_persistent_files(self->journal) &&
	    !wse_config_text(plugin, "directory"))
		wse_log(plugin, WSE_WARNING,
		        "no journal can be read; is the daemon in the group systemd-journal?");
	if (wse_checkpoint(plugin))
		resume(plugin, self, wse_checkpoint(plugin));
	else if (strcmp(wse_config_text(plugin, "from"), "end") == 0)
		skip_to_end(plugin, self->journal);
	wse_after(plugin, 0, step, self);
	return wse_watch(plugin, fd, WSE_READABLE, on_change, self);
}

static void stop(wse_plugin *plugin)
{
	const reader *self = wse_state(plugin);
	sd_journal_close(self->journal);
}

static wse_status start(wse_plugin *plugin)
{
	reader *self = wse_state(plugin);
	const char *directory = wse_config_text(plugin, "directory");
	int result = directory ? sd_journal_open_directory(&self->journal, directory, 0)
	                       : sd_journal_open(&self->journal, SD_JOURNAL_LOCAL_ONLY);
	if (result < 0)
		return wse_give_up(plugin, "cannot open %s: %s",
		                   directory ? directory : "the journal", strerror(-result));
	/* Enough of a compressed field to tell that its value is too long. */
	sd_journal_set_data_threshold(self->journal, 2 * LONGEST_VALUE);
	wse_status status = add_matches(plugin, self->journal);
	if (status == WSE_OK)
		status = follow(plugin, self);
	if (status != WSE_OK)
		stop(plugin);
	return status;
}

WSE_PLUGIN("journal", options, .state_size = sizeof(reader), .start = start, .stop = stop);
