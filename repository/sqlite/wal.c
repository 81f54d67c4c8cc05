#include "repository/sqlite/wal.h"

#include "base/memory.h"

#define STEP 65536

void wse_wal_preallocate(sqlite3 *handle, sqlite3_int64 size)
{
	sqlite3_file *log = NULL;
	sqlite3_int64 end = 0;
	if (sqlite3_file_control(handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log) !=
	            SQLITE_OK ||
	    !log->pMethods || log->pMethods->xFileSize(log, &end) != SQLITE_OK)
		return;

	/* Zeros are no valid frame, so recovery stops at them. */
	void *zeros = wse_alloc(STEP);
	while (end < size && log->pMethods->xWrite(log, zeros, STEP, end) == SQLITE_OK)
		end += STEP;
	free(zeros);
}
