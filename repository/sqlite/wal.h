/* The upkeep of SQLite's write-ahead log. */
#ifndef WSE_SQLITE_WAL_H
#define WSE_SQLITE_WAL_H

#include <sqlite3.h>

/*
 * Fills the log's file with zeros up to `size`. Syncing a write that does not lengthen a file
 * needs no commit of the file system's journal. If that fails, the log grows as it is written.
 */
void wse_wal_preallocate(sqlite3 *handle, sqlite3_int64 size);

#endif
