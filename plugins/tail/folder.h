/* The folder that a log is in, and the other files there. */
#ifndef TAIL_FOLDER_H
#define TAIL_FOLDER_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

typedef enum {
	KIN_NONE,
	KIN_NAMESAKE,   /* its name begins alike: app.log.bak */
	KIN_GENERATION, /* named as rotation names them: app.log.1, app-2026-01-31.log */
	KIN_SELF,       /* the log itself */
} kinship;

typedef struct {
	char *path;
	struct stat status;
	kinship kin;
} neighbour;

typedef struct {
	neighbour *files; /* regular ones, the least recently written first */
	size_t count;
} folder;

/* False, with errno, on failure. A folder that does not exist is empty. */
bool folder_list(const char *log_path, folder *folder_r);
void folder_free(folder *listed);

/*
 * Watches for the log's coming: in its folder, or while there is none, the nearest one above.
 * Returns the watch, or -1.
 */
int folder_watch(int inotify, const char *log_path);

/* When it was last written, in nanoseconds. */
int64_t written_at(const struct stat *status);

#endif
