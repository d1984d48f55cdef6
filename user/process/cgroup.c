// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/cgroup.h"

#include <fts.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"

/* Fewer digits would match a container by chance. */
#define SHORTEST_ID 3
#define CONTAINER_ID_LENGTH 64
#define HEX_DIGITS "0123456789abcdef"

static char *find_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *found = NULL;

	if (!mounts)
		return NULL;
	for (struct mntent *mount; !found && (mount = getmntent(mounts));) {
		if (!strcmp(mount->mnt_type, "cgroup2"))
			found = xstrdup(mount->mnt_dir);
	}
	endmntent(mounts);
	return found;
}

static bool is_unit(const char *folder, const char *typed)
{
	size_t length = strlen(typed);

	return !strncmp(folder, typed, length) &&
	       (!folder[length] || !strcmp(folder + length, ".service") ||
		!strcmp(folder + length, ".scope") || !strcmp(folder + length, ".slice"));
}

/* ID alone, or RUNTIME-ID.scope. A container's monitor has a cgroup with the same id. */
static bool is_container(const char *folder, const char *typed)
{
	const char *dash = strrchr(folder, '-'), *id = dash ? dash + 1 : folder;

	return strlen(typed) >= SHORTEST_ID && strspn(id, HEX_DIGITS) == CONTAINER_ID_LENGTH &&
	       !strncmp(id, typed, strlen(typed)) && !strstr(folder, "conmon");
}

static char *search(char *mount, const char *typed, struct error *err)
{
	FTS *tree = fts_open((char *[]){ mount, NULL },
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	bool ambiguous = false;
	char *found = NULL;

	for (FTSENT *entry; tree && !ambiguous && (entry = fts_read(tree));) {
		if (entry->fts_info != FTS_D || !entry->fts_level ||
		    !(is_unit(entry->fts_name, typed) || is_container(entry->fts_name, typed)))
			continue;
		fts_set(tree, entry, FTS_SKIP);
		ambiguous = found;
		if (ambiguous)
			fail(err, "'%s' matches both %s and %s; give one of these paths", typed,
			     found, entry->fts_path);
		else
			found = xstrdup(entry->fts_path);
	}
	if (tree)
		fts_close(tree);
	if (!found)
		fail(err,
		     "there is no cgroup, unit or container '%s' under %s; /proc/PID/cgroup gives a process's",
		     typed, mount);
	if (!ambiguous)
		return found;
	free(found);
	return NULL;
}

char *cgroup_find(const char *typed, const char **name, struct error *err)
{
	char *mount = find_mount(), *path;
	struct stat status;
	size_t length;

	if (!mount) {
		fail(err, "--cgroup needs cgroup version 2, which is not mounted; use -p instead");
		return NULL;
	}
	length = strlen(mount);
	/* As /proc/PID/cgroup prints it. */
	if (!strncmp(typed, "0::", 3))
		typed += 3;
	if (!strncmp(typed, mount, length) && (!typed[length] || typed[length] == '/'))
		path = xstrdup(typed);
	else
		path = xasprintf("%s/%s", mount, typed + strspn(typed, "/"));
	if (stat(path, &status) || !S_ISDIR(status.st_mode)) {
		free(path);
		path = search(mount, typed, err);
	}
	if (path)
		*name = path[length] ? path + length : "/";
	free(mount);
	return path;
}
