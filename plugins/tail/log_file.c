#include "log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <unistd.h>

#define STEP_SIZE (64 << 10)
#define UTF8_BOM "\xEF\xBB\xBF"
#define LONGEST_CHARACTER 4

static bool is_regular(int fd, struct stat *status_r)
{
	if (fstat(fd, status_r) != 0)
		return false;
	errno = S_ISDIR(status_r->st_mode) ? EISDIR : ESPIPE;
	return S_ISREG(status_r->st_mode);
}

log_file *log_file_open(const char *path)
{
	log_file *file = calloc(1, sizeof(*file));
	if (!file)
		return NULL;
	file->watch = -1;
	file->fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (file->fd < 0 || !is_regular(file->fd, &file->seen)) {
		log_file_close(file);
		return NULL;
	}
	file->mark.inode = file->seen.st_ino;
	return file;
}

bool log_file_watch(log_file *file, int inotify)
{
	if (file->watch >= 0)
		return true;
	/* Its name may be another file's by now. */
	char path[sizeof("/proc/self/fd/2147483647")];
	snprintf(path, sizeof(path), "/proc/self/fd/%u", (unsigned)file->fd);
	file->inotify = inotify;
	file->watch = inotify_add_watch(inotify, path, IN_MODIFY | IN_ATTRIB | IN_MOVE_SELF);
	return file->watch >= 0;
}

void log_file_close(log_file *file)
{
	int cause = errno;
	if (file->watch >= 0)
		inotify_rm_watch(file->inotify, file->watch);
	if (file->fd >= 0)
		close(file->fd);
	free(file);
	errno = cause;
}

bool log_file_is(const log_file *file, const struct stat *other)
{
	return file->seen.st_ino == other->st_ino && file->seen.st_dev == other->st_dev;
}

/* Bookmarks */

/* FNV-1a. Checkpoints hold these, so it cannot change. */
static uint64_t hash(const char *bytes, size_t size)
{
	uint64_t sum = 0xcbf29ce484222325;
	for (size_t i = 0; i < size; i++)
		sum = (sum ^ (unsigned char)bytes[i]) * 0x100000001b3;
	return sum;
}

static size_t sample_size(int64_t offset)
{
	return (size_t)MIN(offset, SAMPLE_SIZE);
}

static uint64_t hash_at(const log_file *file, int64_t offset, size_t size)
{
	char sample[SAMPLE_SIZE];
	ssize_t got = pread(file->fd, sample, size, offset);
	return hash(sample, (size_t)MAX(got, 0));
}

bool log_file_holds(const log_file *file, const bookmark *mark)
{
	size_t size = sample_size(mark->offset);
	return size == 0 || (hash_at(file, 0, size) == mark->head_hash &&
	                     hash_at(file, mark->offset - (int64_t)size, size) == mark->last_hash);
}

/* `text` is what was read at the mark. The sample before the mark precedes it in memory. */
static void move_mark(bookmark *mark, const char *text, size_t size)
{
	int64_t offset = mark->offset + (int64_t)size;
	if (mark->offset < SAMPLE_SIZE)
		mark->head_hash = hash(text - mark->offset, sample_size(offset));
	mark->last_hash = hash(text + size - sample_size(offset), sample_size(offset));
	mark->offset = offset;
}

void log_file_skip_to_end(log_file *file, line_reader *reader)
{
	int64_t start = MAX(file->seen.st_size - LONGEST_LINE, 0);
	ssize_t got = pread(file->fd, reader->buffer, (size_t)(file->seen.st_size - start), start);
	const char *newline = memrchr(reader->buffer, '\n', (size_t)MAX(got, 0));
	int64_t end = newline ? start + (newline + 1 - reader->buffer) : start;
	size_t size = sample_size(end);
	file->mark.offset = end;
	file->mark.head_hash = hash_at(file, 0, size);
	file->mark.last_hash = hash_at(file, end - (int64_t)size, size);
}

/* Lines */

bool log_file_is_utf16(const log_file *file)
{
	char start[4];
	return pread(file->fd, start, sizeof(start), 0) == sizeof(start) &&
	       (memcmp(start, "\xFF\xFE", 2) == 0 || memcmp(start, "\xFE\xFF", 2) == 0) &&
	       memchr(start, '\0', sizeof(start));
}

bool log_file_has_cr_lines(const log_file *file)
{
	char start[SAMPLE_SIZE];
	ssize_t got = pread(file->fd, start, sizeof(start), 0);
	/* A CR at the very end may yet get its LF. */
	return got > 1 && memchr(start, '\r', (size_t)got - 1) && !memchr(start, '\n', (size_t)got);
}

/* What was read at the mark. */
typedef struct {
	const char *text;
	size_t size;
	bool reaches_end;
} chunk;

/* One read gets the sample too, so that a truncation cannot come between checking and reading. */
static read_outcome read_chunk(const log_file *file, line_reader *reader, int64_t most,
                               chunk *chunk_r)
{
	int64_t left = file->seen.st_size - file->mark.offset;
	size_t sample = sample_size(file->mark.offset);
	size_t wanted = sample + (size_t)MIN(left, most);
	ssize_t got = pread(file->fd, reader->buffer, wanted, file->mark.offset - (int64_t)sample);
	if (got < 0)
		return READ_FAILED;
	if ((size_t)got < sample ||
	    (sample && hash(reader->buffer, sample) != file->mark.last_hash))
		return READ_STALE;
	*chunk_r = (chunk){ reader->buffer + sample, (size_t)got - sample,
		            left <= most || (size_t)got < wanted };
	return READ_SOME;
}

/* A byte order mark; or the hole that a writer leaves if it keeps its offset after a truncation. */
static size_t preamble_size(const log_file *file, chunk read)
{
	size_t size = 0;
	if (file->mark.offset == 0 && read.size >= strlen(UTF8_BOM) &&
	    memcmp(read.text, UTF8_BOM, strlen(UTF8_BOM)) == 0)
		return strlen(UTF8_BOM);
	if (file->mark.offset == 0 || read.text[-1] == '\0')
		while (size < read.size && read.text[size] == '\0')
			size++;
	return size;
}

static void give_line(line_reader *reader, const char *line, size_t size)
{
	reader->take(reader->arg, line, size - (size && line[size - 1] == '\r'));
}

/* Returns how many bytes they took. A step may end with a long line. */
static size_t give_finished_lines(line_reader *reader, chunk read)
{
	size_t used = 0;
	const char *newline;
	while (used < STEP_SIZE && (newline = memchr(read.text + used, '\n', read.size - used))) {
		give_line(reader, read.text + used, (size_t)(newline - read.text) - used);
		used = (size_t)(newline - read.text) + 1;
	}
	return used;
}

/* Leaves a whole character or more, so that the line's last piece is never empty. */
static size_t give_piece(line_reader *reader, chunk read)
{
	size_t size = read.size - LONGEST_CHARACTER;
	for (int i = 1; i < LONGEST_CHARACTER && (read.text[size] & 0xC0) == 0x80; i++)
		size--;
	reader->take(reader->arg, read.text, size);
	return size;
}

read_outcome log_file_read(log_file *file, line_reader *reader)
{
	if (file->seen.st_size <= file->mark.offset)
		return READ_NOTHING;
	chunk read;
	read_outcome outcome = read_chunk(file, reader, STEP_SIZE, &read);
	if (outcome == READ_SOME && !read.reaches_end && !memchr(read.text, '\n', read.size))
		outcome = read_chunk(file, reader, LONGEST_LINE, &read);
	if (outcome != READ_SOME)
		return outcome;

	size_t used = preamble_size(file, read);
	if (!used)
		used = give_finished_lines(reader, read);
	if (!used && !read.reaches_end) {
		used = give_piece(reader, read);
		outcome = READ_CUT;
	}
	if (!used && read.size && file->superseded) {
		give_line(reader, read.text, read.size);
		used = read.size;
	}
	move_mark(&file->mark, read.text, used);
	return used ? outcome : READ_NOTHING;
}
