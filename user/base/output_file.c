// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/sudo.h"

static const struct output_file *volatile guarded;

static void remove_and_die(int number)
{
	if (guarded)
		unlinkat(guarded->place.folder, guarded->draft, 0);
	signal(number, SIG_DFL);
	raise(number);
}

void output_file_guard(const struct output_file *file)
{
	static const int numbers[] = { SIGINT,	SIGTERM, SIGHUP,  SIGQUIT,
				       SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };

	if (!file->draft)
		return;
	guarded = file;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		if (signal(numbers[i], remove_and_die) == SIG_IGN)
			signal(numbers[i], SIG_IGN);
	}
	signal(SIGXFSZ, SIG_IGN);
}

int output_file_fail(const char *path, struct error *err)
{
	bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;

	return fail(err, "cannot write %s: %m; %sname another file with -o", path,
		    full ? "make room, or " : "");
}

/* Another group gets no more than everyone does. */
static mode_t mode_for_group(mode_t mode, gid_t meant, gid_t group)
{
	return meant == group ? mode : mode & (~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3);
}

struct output_access output_access_like(const char *const *paths, size_t count)
{
	struct output_access access = { .mode = 0666, .keeps_earlier_mode = true };

	for (size_t i = 0; i < count; i++) {
		struct stat input;
		mode_t readers = 0600;

		if (!(strcmp(paths[i], "-") ? stat(paths[i], &input) :
					      fstat(STDIN_FILENO, &input))) {
			access.group = i ? access.group : input.st_gid;
			readers |= mode_for_group(input.st_mode, input.st_gid, access.group) & 0044;
		}
		/* Whoever may read it may write as far as the umask lets them. */
		access.mode &= readers | (readers & 0044) >> 1;
	}
	return access;
}

static int open_stream(struct output_file *file, struct error *err)
{
	const struct place *place = &file->place;
	struct stat opened;

	if (S_ISBLK(place->status.st_mode))
		return fail(err, "refused to write %s: it is a disk; name a file with -o",
			    file->path);
	if (S_ISFIFO(place->status.st_mode) && !place->is_proc_link &&
	    !owner_is_trusted(place->status.st_uid))
		return fail(err,
			    "refused to write %s: it is a pipe that belongs to another user (%u); "
			    "name another file with -o",
			    file->path, place->status.st_uid);
	/* Behind /dev/stdout may be a file that the shell has opened, and written to. */
	file->fd = openat(place->folder, place->name,
			  O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC |
				  (place->is_proc_link ? 0 : O_NOFOLLOW));
	if (file->fd < 0)
		return output_file_fail(file->path, err);
	if (!fstat(file->fd, &opened) && opened.st_dev == place->status.st_dev &&
	    opened.st_ino == place->status.st_ino && opened.st_uid == place->status.st_uid)
		return 0;
	close(file->fd);
	return fail(err, "refused to write %s: it was replaced while it was opened", file->path);
}

static void set_access(const struct output_file *file, struct output_access access)
{
	const struct stat *earlier = &file->place.status;
	/* Another user's file says nothing of who should read ours. */
	bool keeps = access.keeps_earlier_mode && file->place.exists &&
		     owner_is_trusted(earlier->st_uid);
	struct user owner = { earlier->st_uid, earlier->st_gid };
	mode_t mask = umask(0077);
	struct stat status;

	umask(mask);
	if (keeps)
		access = (struct output_access){ .mode = earlier->st_mode & 0777,
						 .group = owner.gid };
	if ((keeps || sudo_caller(&owner)) && fchown(file->fd, owner.uid, owner.gid) && !keeps)
		notice("cannot give %s to the user who called sudo: %m; reading it will need sudo too",
		       file->path);
	if (!fstat(file->fd, &status))
		fchmod(file->fd, mode_for_group(access.mode & ~(keeps ? 0 : mask), access.group,
						status.st_gid));
}

static int open_draft(struct output_file *file, struct output_access access, struct error *err)
{
	const struct place *place = &file->place;
	u64 random;

	if (getentropy(&random, sizeof(random)))
		return output_file_fail(file->path, err);
	if (place->exists && access.keeps_earlier_mode &&
	    faccessat(place->folder, place->name, W_OK, 0))
		return output_file_fail(file->path, err);
	file->draft = xasprintf(".hrsample-%08x%08x", (u32)(random >> 32), (u32)random);
	file->fd = openat(place->folder, file->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file->fd < 0)
		return output_file_fail(file->path, err);
	set_access(file, access);
	return 0;
}

static void release(struct output_file *file)
{
	if (guarded == file)
		guarded = NULL;
	place_free(&file->place);
	free(file->draft);
	*file = (struct output_file){ .path = file->path, .fd = -1 };
}

int output_file_open(struct output_file *file, const char *path, struct output_access access,
		     struct error *err)
{
	const struct place *place = &file->place;

	*file = (struct output_file){ .path = path, .fd = -1 };
	if (place_find(&file->place, path, err))
		return -1;
	if (place->exists && (place->is_proc_link || !S_ISREG(place->status.st_mode)))
		file->is_open = !open_stream(file, err);
	else
		file->is_open = !open_draft(file, access, err);
	if (file->is_open)
		return 0;
	release(file);
	return -1;
}

int output_file_open_earlier(const struct output_file *file)
{
	if (!file->place.exists || !S_ISREG(file->place.status.st_mode))
		return -1;
	return openat(file->place.folder, file->place.name,
		      O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC |
			      (file->place.is_proc_link ? 0 : O_NOFOLLOW));
}

int output_file_set_aside(const struct output_file *file)
{
	char *old = xasprintf("%s.old", file->place.name);
	int result = renameat(file->place.folder, file->place.name, file->place.folder, old);

	free(old);
	return result;
}

int output_file_publish(struct output_file *file, bool may_replace)
{
	const struct place *place = &file->place;

	if (!file->draft)
		return 0;
	/* Not every file system can refuse to replace. */
	if (renameat2(place->folder, file->draft, place->folder, place->name,
		      may_replace ? 0 : RENAME_NOREPLACE) &&
	    (errno != EINVAL || renameat(place->folder, file->draft, place->folder, place->name)))
		return -1;
	if (guarded == file)
		guarded = NULL;
	free(file->draft);
	file->draft = NULL;
	return 0;
}

int output_file_close(struct output_file *file)
{
	int fd = file->fd;

	if (!file->is_open)
		return 0;
	if (file->draft)
		unlinkat(file->place.folder, file->draft, 0);
	release(file);
	return close(fd);
}

int output_file_commit(struct output_file *file, struct error *err)
{
	/* A network file system may report a failed write only at a close. */
	int copy = fcntl(file->fd, F_DUPFD_CLOEXEC, 0), result = 0;

	if (copy < 0 || close(copy) || output_file_publish(file, true))
		result = output_file_fail(file->path, err);
	output_file_close(file);
	return result;
}

void output_file_remove(const char *path)
{
	struct place place;

	if (place_find(&place, path, &(struct error){ "" }))
		return;
	unlinkat(place.folder, place.name, 0);
	place_free(&place);
}
