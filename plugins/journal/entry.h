/* An entry of the journal as an event. */
#ifndef JOURNAL_ENTRY_H
#define JOURNAL_ENTRY_H

#include <systemd/sd-journal.h>
#include <wse/plugin.h>

/* A field's value is cut at this many bytes. */
#define LONGEST_VALUE (64 << 10)

/* Adds the entry that the journal is at. Returns 0 or, as libsystemd does, a negative errno. */
int entry_add(wse_batch *batch, sd_journal *journal);

#endif
