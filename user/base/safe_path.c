// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/safe_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/sudo.h"
#include "base/text.h"

#define MAX_LINKS 40

struct walk {
	int links_left;
	bool was_refused;
	uid_t refused_owner;
};

/* One name in a folder. */
struct entry {
	int fd;
	struct stat status;
	bool is_link, is_proc_link;
	char target[PATH_MAX];
};

bool owner_is_trusted(uid_t owner)
{
	struct user caller;

	return !owner || owner == geteuid() || (sudo_caller(&caller) && owner == caller.uid);
}

/* A link's owner and text are read through one descriptor, so they are the same link's. */
static int open_entry(struct walk *walk, int folder, const char *name, struct entry *entry)
{
	struct statfs system;
	ssize_t length = -1;

	entry->fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (entry->fd < 0)
		return -1;
	if (fstat(entry->fd, &entry->status))
		goto failed;
	entry->is_link = S_ISLNK(entry->status.st_mode);
	entry->is_proc_link =
		entry->is_link && !fstatfs(entry->fd, &system) && system.f_type == PROC_SUPER_MAGIC;
	if (!entry->is_link || entry->is_proc_link)
		return 0;
	errno = ELOOP;
	if (walk->links_left-- > 0)
		length = readlinkat(entry->fd, "", entry->target, sizeof(entry->target) - 1);
	if (length < 0)
		goto failed;
	entry->target[length] = '\0';
	return 0;
failed:
	close(entry->fd);
	return -1;
}

static int refuse(struct walk *walk, const struct entry *link)
{
	walk->was_refused = true;
	walk->refused_owner = link->status.st_uid;
	return -1;
}

static int open_folder(struct walk *walk, int from, const char *path, size_t length);

/* Another user's link may lead to a folder of that user's own, as a deployment's "current" does. */
static int enter(struct walk *walk, int folder, const char *name)
{
	struct entry entry;
	struct stat status;
	int inner;

	if (open_entry(walk, folder, name, &entry))
		return -1;
	if (!entry.is_link)
		return entry.fd;
	close(entry.fd);
	if (entry.is_proc_link)
		return openat(folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
	inner = open_folder(walk, folder, entry.target, strlen(entry.target));
	if (inner < 0 || owner_is_trusted(entry.status.st_uid) ||
	    (!fstat(inner, &status) && status.st_uid == entry.status.st_uid))
		return inner;
	close(inner);
	return refuse(walk, &entry);
}

static int open_folder(struct walk *walk, int from, const char *path, size_t length)
{
	char *copy = xasprintf("%.*s", (int)length, path), *rest;
	int folder = openat(from, *path == '/' ? "/" : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (char *name = strtok_r(copy, "/", &rest); name && folder >= 0;
	     name = strtok_r(NULL, "/", &rest)) {
		int inner = enter(walk, folder, name);

		close(folder);
		folder = inner;
	}
	free(copy);
	return folder;
}

static int find(struct walk *walk, struct place *place, int from, const char *path)
{
	const char *name = text_basename(path);
	int folder = open_folder(walk, from, path, name - path), result;
	struct entry entry = { 0 };
	bool exists;

	if (folder < 0)
		return -1;
	name = *name ? name : ".";
	exists = !open_entry(walk, folder, name, &entry);
	if (exists)
		close(entry.fd);
	if (exists && entry.is_link && !entry.is_proc_link) {
		result = owner_is_trusted(entry.status.st_uid) ?
				 find(walk, place, folder, entry.target) :
				 refuse(walk, &entry);
	} else if (exists ? entry.is_proc_link && fstatat(folder, name, &entry.status, 0) :
			    errno != ENOENT) {
		result = -1;
	} else {
		*place = (struct place){ folder, xstrdup(name), exists, entry.is_proc_link,
					 entry.status };
		return 0;
	}
	close(folder);
	return result;
}

int place_find(struct place *place, const char *path, struct error *err)
{
	struct walk walk = { .links_left = MAX_LINKS };

	*place = (struct place){ .folder = -1 };
	if (!find(&walk, place, AT_FDCWD, path))
		return 0;
	if (walk.was_refused)
		return fail(err,
			    "refused to write %s: it leads through a link that belongs to another "
			    "user (%u); remove that, or name another file with -o",
			    path, walk.refused_owner);
	return fail(err, "cannot write %s: %m; name another file with -o", path);
}

void place_free(struct place *place)
{
	if (place->name)
		close(place->folder);
	free(place->name);
	place->name = NULL;
}
