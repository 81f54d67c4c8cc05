/* One open file of a log, and how far it has been read. */
#ifndef TAIL_LOG_FILE_H
#define TAIL_LOG_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define LONGEST_LINE (1 << 20)
#define SAMPLE_SIZE 2048

/*
 * Inodes are reused, and a truncated file may grow back before we look. So a place is known by the
 * text before it: by hashes of the file's first bytes, and of the last ones read.
 */
typedef struct {
	uint64_t inode;
	int64_t offset;
	uint64_t head_hash;
	uint64_t last_hash;
} bookmark;

typedef struct log_file {
	int fd;
	int watch;
	int inotify;
	bookmark mark;
	struct stat seen; /* nothing past its size is read */
	bool superseded;  /* a newer file has text, so an unfinished line here will stay so */
	struct log_file *next;
} log_file;

/* Where lines are read into, and who gets them, without their ends. */
typedef struct {
	void (*take)(void *arg, const char *line, size_t size);
	void *arg;
	char buffer[SAMPLE_SIZE + LONGEST_LINE];
} line_reader;

typedef enum {
	READ_NOTHING,
	READ_SOME,
	READ_CUT,   /* a piece of a line longer than LONGEST_LINE */
	READ_STALE, /* the file no longer holds what was read from it */
	READ_FAILED,
} read_outcome;

/* A regular file, at its start. NULL, with errno, on failure. */
log_file *log_file_open(const char *path);
/* Has `inotify` report its changes, under whatever name, until it is closed. */
bool log_file_watch(log_file *file, int inotify);
void log_file_close(log_file *file);

bool log_file_is(const log_file *file, const struct stat *other);
bool log_file_holds(const log_file *file, const bookmark *mark);
bool log_file_is_utf16(const log_file *file);
/* Does it begin with lines that end in CR alone? */
bool log_file_has_cr_lines(const log_file *file);
/* Moves to the end of its last finished line. */
void log_file_skip_to_end(log_file *file, line_reader *reader);
/* Reads a bounded number of lines, and moves past them. */
read_outcome log_file_read(log_file *file, line_reader *reader);

#endif
