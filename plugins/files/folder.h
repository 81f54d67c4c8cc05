/* The folders that inotify watches, as a tree. No symbolic link below the root is followed. */
#ifndef FILES_FOLDER_H
#define FILES_FOLDER_H

#include <dirent.h>
#include <stdbool.h>
#include <uthash.h>

typedef struct folder {
	struct folder *parent;
	struct folder *children;
	int watch;
	UT_hash_handle by_name, by_watch;
	char name[]; /* the root's is its path */
} folder;

typedef struct {
	int inotify;
	folder *root; /* NULL while nothing is watched */
	folder *all;
	struct retiree *retirees; /* watches of dropped folders that are yet to be removed */
	size_t removals;          /* since inotify's queue was last empty */
} folder_tree;

/*
 * Watches a folder in `parent`, or with NULL the root, unless that is done already. Returns its
 * listing, for the caller to close; or NULL, with errno.
 */
DIR *folder_watch(folder_tree *tree, folder *parent, const char *name, folder **folder_r);
/* With all below it. Accepts NULL. */
void folder_drop(folder_tree *tree, folder *self);
/* After each read of inotify: goes on removing the watches of a large tree that was dropped. */
void folder_tree_tidy(folder_tree *tree);
void folder_tree_close(folder_tree *tree);

/* NULL if it is not watched. */
folder *folder_by_watch(const folder_tree *tree, int watch);
folder *folder_child(const folder *self, const char *name);

/* Of something in the folder, from the root. For the caller to free; NULL if there is no memory. */
char *folder_path_of(const folder *self, const char *name);
char *folder_subject_of(const folder *self, const char *name);

#endif
