/* Copies what can still be read out of a damaged pool. Positions keep their meaning. */
#include "base/memory.h"
#include "repository/sqlite/operations.h"

#define MAX_COLUMNS 7
#define RECORDS_PER_COMMIT 64 /* keeps the write-ahead log small */

struct copy {
	wse_db *to;
	const char *insert;
	bool is_checked; /* its last two columns are a checksum and the bytes that it is of */
	uint64_t count;
	int result; /* of writing; failures of reading are what we are here for */
};

static wse_db_value column_value(sqlite3_stmt *row, int column)
{
	switch (sqlite3_column_type(row, column)) {
	case SQLITE_INTEGER:
		return WSE_DB_NUMBER(sqlite3_column_int64(row, column));
	case SQLITE_TEXT:
		return WSE_DB_TEXT(wse_db_column_text(row, column));
	default:
		return WSE_DB_BYTES(wse_db_column_bytes(row, column));
	}
}

static int copy_row(sqlite3_stmt *row, void *arg)
{
	struct copy *copy = arg;
	wse_db_value values[MAX_COLUMNS + 1] = { 0 };
	int count = WSE_MIN(sqlite3_column_count(row), MAX_COLUMNS);
	for (int i = 0; i < count; i++)
		values[i] = column_value(row, i);
	if (copy->is_checked && sqlite3_column_int64(row, count - 2) !=
	                                wse_db_checksum(wse_db_column_bytes(row, count - 1)))
		return SQLITE_OK;
	copy->count++;
	copy->result = wse_db_run(copy->to, copy->insert, values);
	return copy->result;
}

static int copy_rows(wse_db *from, const char *select, const wse_db_value *values,
                     struct copy *copy)
{
	int result = wse_db_query(from, select, values, copy_row, copy);
	return wse_db_is_damage(result) ? copy->result : result;
}

/* Each is looked up on its own, so that a bad page hides only the records under it. */
static int copy_records(wse_db *from, wse_db *to, const wse_pool_extent *extent, uint64_t *lost_r)
{
	struct copy copy = { .to = to,
		             .insert = "REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?)",
		             .is_checked = true };
	for (uint64_t number = extent->first; number < extent->next; number++) {
		WSE_DB_TRY(copy_rows(from, "SELECT * FROM records WHERE number = ?",
		                     WSE_DB_WITH(WSE_DB_NUMBER(number)), &copy));
		if (number % RECORDS_PER_COMMIT == 0) {
			WSE_DB_TRY(wse_db_run(to, "COMMIT", NULL));
			WSE_DB_TRY(wse_db_run(to, "BEGIN", NULL));
		}
	}
	*lost_r = extent->next - extent->first - copy.count;
	return SQLITE_OK;
}

static int copy_tables(wse_db *from, wse_db *to)
{
	static const struct {
		const char *select;
		const char *insert;
		bool is_checked;
	} tables[] = {
		{ "SELECT * FROM checkpoints", "REPLACE INTO checkpoints VALUES (?, ?)", false },
		{ "SELECT * FROM marks", "REPLACE INTO marks VALUES (?, ?)", false },
		{ "SELECT * FROM retained", "REPLACE INTO retained VALUES (?, ?, ?, ?, ?, ?, ?)",
		  true },
	};
	for (size_t i = 0; i < WSE_COUNT(tables); i++) {
		struct copy copy = { .to = to,
			             .insert = tables[i].insert,
			             .is_checked = tables[i].is_checked };
		WSE_DB_TRY(copy_rows(from, tables[i].select, NULL, &copy));
	}
	return SQLITE_OK;
}

int wse_db_salvage(wse_db *damaged, wse_db *fresh, uint64_t identity, const wse_pool_extent *extent,
                   uint64_t *lost_r)
{
	WSE_DB_TRY(wse_db_run(fresh, "UPDATE pool SET identity = ?, first = ?, next = ?",
	                      WSE_DB_WITH(WSE_DB_NUMBER(identity), WSE_DB_NUMBER(extent->first),
	                                  WSE_DB_NUMBER(extent->next))));
	WSE_DB_TRY(wse_db_run(fresh, "BEGIN", NULL));
	int result = copy_records(damaged, fresh, extent, lost_r);
	if (result == SQLITE_OK)
		result = copy_tables(damaged, fresh);
	WSE_DB_TRY(wse_db_end_transaction(fresh, result));
	/* Only the database's own file is renamed, so all must be in there. */
	return wse_db_run(fresh, "PRAGMA wal_checkpoint(TRUNCATE)", NULL);
}
