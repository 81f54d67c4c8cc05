#include "folder.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>

#define COMINGS (IN_CREATE | IN_MOVED_TO | IN_ATTRIB | IN_MOVE_SELF | IN_DELETE_SELF | IN_ONLYDIR)

int64_t written_at(const struct stat *status)
{
	return (int64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec;
}

/* What follows a number or a date, such as ".1" or "-2026-01-31"; NULL if there is none. */
static const char *skip_stamp(const char *text)
{
	if (!*text || !strchr(".-_", *text) || text[1] < '0' || text[1] > '9')
		return NULL;
	const char *end = text + strspn(text, "0123456789.-_:T");
	return end[-1] == '.' ? end - 1 : end;
}

static kinship kinship_of(const char *name, const char *log_name)
{
	const char *extension = strrchr(log_name + 1, '.');
	size_t stem = extension ? (size_t)(extension - log_name) : strlen(log_name);
	if (strncmp(name, log_name, stem) != 0)
		return KIN_NONE;
	if (strncmp(name, log_name, strlen(log_name)) == 0) {
		const char *suffix = name + strlen(log_name);
		const char *rest = skip_stamp(suffix);
		if (!*suffix)
			return KIN_SELF;
		return rest && !*rest ? KIN_GENERATION : KIN_NAMESAKE;
	}
	/* A short number before the extension may as well be another log's: worker-2.log. */
	const char *rest = skip_stamp(name + stem);
	bool is_stamped = rest && (name[stem] == '.' || rest - (name + stem) > 8);
	return is_stamped && extension && strcmp(rest, extension) == 0 ? KIN_GENERATION
	                                                               : KIN_NAMESAKE;
}

/* Within one tick of the file system's clock, app.log.2 is older than app.log.1. */
static int by_age(const void *left, const void *right)
{
	const neighbour *a = left, *b = right;
	int64_t a_time = written_at(&a->status), b_time = written_at(&b->status);
	return a_time != b_time ? (a_time > b_time) - (a_time < b_time)
	                        : strverscmp(b->path, a->path);
}

static bool add_neighbour(folder *self, const char *place, const char *name, const char *log_name)
{
	neighbour *file = &self->files[self->count];
	if (asprintf(&file->path, "%s/%s", place, name) < 0)
		return false;
	file->kin = kinship_of(name, log_name);
	if (stat(file->path, &file->status) == 0 && S_ISREG(file->status.st_mode))
		self->count++;
	else
		free(file->path);
	return true;
}

bool folder_list(const char *log_path, folder *folder_r)
{
	char copy[PATH_MAX];
	snprintf(copy, sizeof(copy), "%s", log_path);
	const char *place = dirname(copy);
	const char *slash = strrchr(log_path, '/');
	struct dirent **entries;
	int count = scandir(place, &entries, NULL, NULL);
	*folder_r = (folder){ 0 };
	/* One that we may pass through but not list still lets us follow the log itself. */
	if (count < 0)
		return errno == ENOENT || errno == EACCES;

	folder_r->files = calloc((size_t)count + 1, sizeof(neighbour));
	bool listed = folder_r->files != NULL;
	for (int i = 0; i < count; i++) {
		listed = listed && add_neighbour(folder_r, place, entries[i]->d_name,
		                                 slash ? slash + 1 : log_path);
		free(entries[i]);
	}
	free((void *)entries);
	if (listed)
		qsort(folder_r->files, folder_r->count, sizeof(neighbour), by_age);
	else if (folder_r->files)
		folder_free(folder_r);
	return listed;
}

void folder_free(folder *listed)
{
	for (size_t i = 0; i < listed->count; i++)
		free(listed->files[i].path);
	free(listed->files);
	*listed = (folder){ 0 };
}

static int watch_nearest(int inotify, const char *log_path)
{
	char copy[PATH_MAX];
	snprintf(copy, sizeof(copy), "%s", log_path);
	for (char *place = dirname(copy);; place = dirname(place)) {
		int watch = inotify_add_watch(inotify, place, COMINGS);
		if (watch >= 0 || errno != ENOENT || strcmp(place, ".") == 0)
			return watch;
	}
}

/* A nearer folder may be made just before the watch above it begins, so it takes two that agree. */
int folder_watch(int inotify, const char *log_path)
{
	int watch = watch_nearest(inotify, log_path);
	for (int nearer; watch >= 0 && (nearer = watch_nearest(inotify, log_path)) != watch;) {
		inotify_rm_watch(inotify, watch);
		watch = nearer;
	}
	return watch;
}
