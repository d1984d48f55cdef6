// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cmd/sudo.h"

static int cannot_write(const struct record_file *file, struct error *err)
{
	return fail(err, "cannot write %s: %m; choose another place with -o", file->path);
}

static int is_taken(const struct record_file *file, struct error *err)
{
	return fail(err, "another recorder is writing %s; choose another file with -o", file->path);
}

static int open_stream(struct record_file *file, struct error *err)
{
	if (!strcmp(file->path, "-"))
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else
		file->fd = open(file->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (file->fd < 0)
		return cannot_write(file, err);
	if (isatty(file->fd))
		return fail(err, "a recording is binary, and %s is a terminal; give -o a file",
			    file->path);
	return 0;
}

int record_file_open(struct record_file *file, const char *path, struct error *err)
{
	struct stat status;
	struct user caller;

	*file = (struct record_file){ .path = path, .fd = -1, .earlier_fd = -1 };
	if (!strcmp(path, "-") || (!stat(path, &status) && !S_ISREG(status.st_mode)))
		return open_stream(file, err);

	/* The lock is held until the file is moved, so that two recorders cannot both move one. */
	file->earlier_fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->earlier_fd >= 0 && flock(file->earlier_fd, LOCK_EX | LOCK_NB) &&
	    errno == EWOULDBLOCK)
		return is_taken(file, err);

	file->draft = xasprintf("%s.XXXXXX", path);
	file->fd = mkostemp(file->draft, O_CLOEXEC);
	if (file->fd < 0)
		return cannot_write(file, err);
	flock(file->fd, LOCK_EX | LOCK_NB);
	if (sudo_caller(&caller) && fchown(file->fd, caller.uid, caller.gid))
		notice("cannot give %s to the user who called sudo: %m; report will need sudo too",
		       path);
	return 0;
}

static int keep_earlier(const struct record_file *file, struct error *err)
{
	char *old = xasprintf("%s.old", file->path);
	int result = 0;

	if (rename(file->path, old) && errno != ENOENT)
		result = fail(
			err,
			"cannot keep the earlier recording as %s: %m; move it away, or choose another file with -o",
			old);
	free(old);
	return result;
}

int record_file_publish(struct record_file *file, struct error *err)
{
	struct stat status;

	if (!file->draft)
		return 0;
	if ((file->earlier_fd >= 0 || (!lstat(file->path, &status) && S_ISLNK(status.st_mode))) &&
	    keep_earlier(file, err))
		return -1;
	/* Not every file system can refuse to replace. */
	if (renameat2(AT_FDCWD, file->draft, AT_FDCWD, file->path, RENAME_NOREPLACE) &&
	    (errno != EINVAL || rename(file->draft, file->path)))
		return errno == EEXIST ? is_taken(file, err) : cannot_write(file, err);
	free(file->draft);
	file->draft = NULL;
	if (file->earlier_fd >= 0)
		close(file->earlier_fd);
	file->earlier_fd = -1;
	return 0;
}

int record_file_close(struct record_file *file, struct error *err)
{
	int fd = file->fd;

	if (file->draft && fd >= 0)
		unlink(file->draft);
	free(file->draft);
	if (file->earlier_fd >= 0)
		close(file->earlier_fd);
	*file = (struct record_file){ .path = file->path, .fd = -1, .earlier_fd = -1 };
	/* A network file system may report a failed write only now. */
	return fd >= 0 && close(fd) ? cannot_write(file, err) : 0;
}
