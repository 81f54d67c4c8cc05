#include "folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utlist.h>
#include <wse/plugin.h>

#define CHANGES (IN_CREATE | IN_CLOSE_WRITE | IN_DELETE | IN_MOVE | IN_MOVE_SELF | IN_EXCL_UNLINK)
/* Each removal puts an event in inotify's queue, so too many at once would crowd out changes. */
#define REMOVALS_AT_ONCE 1000

struct retiree {
	struct retiree *next;
	int watch;
};

folder *folder_by_watch(const folder_tree *tree, int watch)
{
	folder *found;
	HASH_FIND(by_watch, tree->all, &watch, sizeof(watch), found);
	return found;
}

folder *folder_child(const folder *self, const char *name)
{
	folder *found;
	HASH_FIND(by_name, self->children, name, strlen(name), found);
	return found;
}

/* A folder that was watched again meanwhile has its old number back. */
static void unwatch(folder_tree *tree, int watch)
{
	struct retiree *retiree =
		tree->removals < REMOVALS_AT_ONCE ? NULL : malloc(sizeof(*retiree));
	if (retiree) {
		retiree->watch = watch;
		LL_PREPEND(tree->retirees, retiree);
	} else if (!folder_by_watch(tree, watch)) {
		tree->removals += inotify_rm_watch(tree->inotify, watch) == 0;
	}
}

static int take_retiree(folder_tree *tree)
{
	struct retiree *first = tree->retirees;
	int watch = first->watch;
	tree->retirees = first->next;
	free(first);
	return watch;
}

void folder_tree_tidy(folder_tree *tree)
{
	int unread = 0;
	if (!tree->removals || ioctl(tree->inotify, FIONREAD, &unread) != 0 || unread)
		return;
	tree->removals = 0;
	while (tree->retirees && tree->removals < REMOVALS_AT_ONCE)
		unwatch(tree, take_retiree(tree));
}

void folder_tree_close(folder_tree *tree)
{
	folder_drop(tree, tree->root);
	while (tree->retirees)
		take_retiree(tree);
	close(tree->inotify);
}

void folder_drop(folder_tree *tree, folder *self)
{
	if (!self)
		return;
	folder *child, *next;
	HASH_ITER(by_name, self->children, child, next)
		folder_drop(tree, child);
	if (self->parent)
		HASH_DELETE(by_name, self->parent->children, self);
	else
		tree->root = NULL;
	HASH_DELETE(by_watch, tree->all, self);
	unwatch(tree, self->watch);
	free(self);
}

/* Level by level, so that a folder swapped for a link cannot lead out of the root. */
static int open_in(const folder *parent, const char *name)
{
	if (!parent)
		return open(name, O_DIRECTORY | O_CLOEXEC);
	int above = open_in(parent->parent, parent->name);
	if (above < 0)
		return -1;
	int fd = openat(above, name, O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
	close(above);
	return fd;
}

static int add_watch(const folder_tree *tree, int fd)
{
	char path[sizeof("/proc/self/fd/2147483647")];
	snprintf(path, sizeof(path), "/proc/self/fd/%u", (unsigned)fd);
	return inotify_add_watch(tree->inotify, path, CHANGES);
}

static folder *add(folder_tree *tree, folder *parent, const char *name, int watch)
{
	folder *self = watch < 0 ? NULL : calloc(1, sizeof(*self) + strlen(name) + 1);
	if (!self)
		return NULL;
	self->parent = parent;
	self->watch = watch;
	memcpy(self->name, name, strlen(name) + 1);
	HASH_ADD(by_watch, tree->all, watch, sizeof(watch), self);
	if (parent)
		HASH_ADD_KEYPTR(by_name, parent->children, self->name, strlen(name), self);
	else
		tree->root = self;
	return self;
}

static bool is_within(const folder *self, const folder *outer)
{
	return self && (self == outer || is_within(self->parent, outer));
}

/* inotify has one watch for an inode, and news of a rename may still be in its queue. */
static folder *find_or_add(folder_tree *tree, folder *parent, const char *name, int fd)
{
	int watch = add_watch(tree, fd);
	if (watch < 0)
		return NULL;
	folder *namesake = parent ? folder_child(parent, name) : tree->root;
	if (namesake && namesake->watch == watch)
		return namesake;
	if (is_within(parent, folder_by_watch(tree, watch))) {
		errno = ELOOP;
		return NULL;
	}
	folder_drop(tree, namesake);
	folder_drop(tree, folder_by_watch(tree, watch));
	return add(tree, parent, name, add_watch(tree, fd));
}

DIR *folder_watch(folder_tree *tree, folder *parent, const char *name, folder **folder_r)
{
	int fd = open_in(parent, name);
	if (fd < 0)
		return NULL;
	*folder_r = find_or_add(tree, parent, name, fd);
	DIR *listing = *folder_r ? fdopendir(fd) : NULL;
	if (!listing)
		close(fd);
	return listing;
}

static void print_path(FILE *out, const folder *self, const char *name, bool as_subject)
{
	if (self->parent) {
		print_path(out, self->parent, self->name, as_subject);
		fputc('/', out);
	}
	if (as_subject)
		wse_print_level(out, name);
	else
		fputs(name, out);
}

static char *spell(const folder *self, const char *name, bool as_subject)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (out) {
		print_path(out, self, name, as_subject);
		fclose(out);
	}
	return text;
}

char *folder_path_of(const folder *self, const char *name)
{
	return spell(self, name, false);
}

char *folder_subject_of(const folder *self, const char *name)
{
	return spell(self, name, true);
}
