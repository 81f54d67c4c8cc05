#include "watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define NS "urn:wsevent:1"
#define ACTION NS "/FileChange"
#define RETRY_MS 1000

static void announce(watcher *self, const folder *parent, const char *name, const char *change,
                     bool is_folder)
{
	char *subject = folder_subject_of(parent, name), *path = folder_path_of(parent, name);
	if (subject && path && patterns_match(self->wanted, subject))
		wse_batch_addf(self->batch, subject, ACTION,
		               "<FileChange xmlns='" NS "'><Change>%s</Change><Type>%s</Type>"
		               "<Path>%s</Path></FileChange>",
		               change, is_folder ? "folder" : "file", path);
	free(subject);
	free(path);
}

/* Walking. These return 0, or the errno of what ended the walk. */

typedef struct {
	const char *pattern; /* where to go; if NULL, wherever any leads */
	bool is_new;         /* what is found came before its folder could be watched */
} walk;

static int enter(watcher *self, folder *parent, const char *name, const walk *way);

/* Not every file system tells it in the listing. */
static int type_of(DIR *listing, const struct dirent *entry)
{
	struct stat status;
	if (entry->d_type == DT_UNKNOWN &&
	    fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		return IFTODT(status.st_mode);
	return entry->d_type;
}

static const char *describe(int trouble)
{
	if (trouble == ENOSPC)
		return "it needs more watches than fs.inotify.max_user_watches allows";
	return trouble == ELOOP ? "it leads through a link" : strerror(trouble);
}

/* Trouble refuses a new pattern that names the folder, or that there is no room for. */
static int enter_if_wanted(watcher *self, folder *parent, const char *name, bool is_link,
                           const walk *way)
{
	char *subject = folder_subject_of(parent, name);
	if (!subject)
		return ENOMEM;
	int trouble = 0;
	bool is_named = way->pattern && pattern_names(way->pattern, subject);
	if (is_link)
		trouble = is_named ? ELOOP : 0;
	else if (way->pattern ? pattern_enters(way->pattern, subject)
	                      : patterns_enter(self->wanted, subject))
		trouble = strlen(subject) < LONGEST_SUBJECT ? enter(self, parent, name, way)
		                                            : ENAMETOOLONG;
	bool is_gone = trouble == ENOENT || trouble == ENOTDIR;
	bool refuses = !is_gone && (is_named || (way->pattern && trouble == ENOSPC));
	if (trouble && !is_gone && !refuses)
		wse_complain(self->plugin, "cannot watch %s: %s", subject, describe(trouble));
	free(subject);
	return refuses ? trouble : 0;
}

/* The watch begins before the listing, so that nothing slips between. */
static int enter(watcher *self, folder *parent, const char *name, const walk *way)
{
	folder *entered;
	DIR *listing = folder_watch(&self->tree, parent, name, &entered);
	if (!listing)
		return errno;
	int trouble = 0;
	for (const struct dirent *entry; !trouble && (entry = readdir(listing));) {
		if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
			continue;
		int type = type_of(listing, entry);
		if (way->is_new)
			announce(self, entered, entry->d_name, "created", type == DT_DIR);
		if (type == DT_DIR || type == DT_LNK)
			trouble =
				enter_if_wanted(self, entered, entry->d_name, type == DT_LNK, way);
	}
	closedir(listing);
	return trouble;
}

/* Demand */

const char *watcher_add(watcher *self, const char *text)
{
	const char *flaw = pattern_flaw(text);
	if (flaw)
		return flaw;
	if (!patterns_add(&self->wanted, text))
		return strerror(ENOMEM);
	int trouble = enter(self, NULL, self->root, &(walk){ .pattern = text });
	return trouble ? describe(trouble) : NULL;
}

static void prune(watcher *self, folder *parent, const char *removed)
{
	folder *child, *next;
	HASH_ITER(by_name, parent->children, child, next) {
		char *subject = folder_subject_of(parent, child->name);
		bool was_entered = subject && pattern_enters(removed, subject);
		if (was_entered && patterns_enter(self->wanted, subject))
			prune(self, child, removed);
		else if (was_entered)
			folder_drop(&self->tree, child);
		free(subject);
	}
}

void watcher_remove(watcher *self, const char *text)
{
	patterns_remove(&self->wanted, text);
	if (!self->wanted)
		folder_drop(&self->tree, self->tree.root);
	else if (self->tree.root)
		prune(self, self->tree.root, text);
}

/* Changes */

/* A pattern matches its own text, so with that for a subject each subscriber is told. */
static void start_afresh(wse_plugin *plugin, void *arg)
{
	watcher *self = arg;
	folder_drop(&self->tree, self->tree.root);
	int trouble = self->wanted ? enter(self, NULL, self->root, &(walk){ 0 }) : 0;
	if (trouble) {
		wse_set_unavailable(plugin, "cannot watch %s: %s", self->root, describe(trouble));
		wse_after(plugin, RETRY_MS, start_afresh, self);
		return;
	}
	wse_set_available(plugin);
	for (const pattern *each = self->wanted; each; each = each->next)
		wse_publishf(plugin, each->text, ACTION,
		             "<FileChange xmlns='" NS "'><Change>missed</Change></FileChange>");
}

static const char *name_of_change(uint32_t mask)
{
	if (mask & IN_MOVE)
		return mask & IN_MOVED_TO ? "moved-to" : "moved-from";
	return mask & IN_CREATE ? "created" : mask & IN_DELETE ? "deleted" : "written";
}

static void take_change(watcher *self, folder *parent, const char *name, uint32_t mask)
{
	announce(self, parent, name, name_of_change(mask), mask & IN_ISDIR);
	if (mask & IN_ISDIR && mask & (IN_CREATE | IN_MOVED_TO))
		enter_if_wanted(self, parent, name, false, &(walk){ .is_new = true });
	else if (mask & IN_ISDIR)
		folder_drop(&self->tree, folder_child(parent, name));
}

/* False if the watches can no longer be trusted. */
static bool take(watcher *self, const struct inotify_event *event)
{
	if (event->mask & IN_Q_OVERFLOW) {
		wse_log(self->plugin, WSE_WARNING,
		        "changes were missed, since more came than fs.inotify.max_queued_events");
		return false;
	}
	folder *place = folder_by_watch(&self->tree, event->wd);
	if (place && event->len)
		take_change(self, place, event->name, event->mask);
	/* The root has gone, or a file system was unmounted. */
	return !place || event->len || (place->parent && !(event->mask & IN_UNMOUNT));
}

void watcher_read(wse_plugin *plugin, void *arg)
{
	watcher *self = arg;
	alignas(struct inotify_event) char buffer[16 << 10];
	ssize_t size = read(self->tree.inotify, buffer, sizeof(buffer));
	bool is_sound = true;
	self->batch = wse_batch_new(plugin);
	for (const char *at = buffer; at - buffer < size;) {
		const struct inotify_event *event = (const struct inotify_event *)at;
		is_sound &= take(self, event);
		at += sizeof(*event) + event->len;
	}
	wse_batch_publish(&self->batch, NULL);
	if (!is_sound)
		start_afresh(plugin, self);
}
