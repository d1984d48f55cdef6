// SPDX-License-Identifier: GPL-2.0-or-later
#include "cmd/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static int is_taken(const struct record_file *file, struct error *err)
{
	return fail(err, "another recorder is writing %s; choose another file with -o",
		    file->output.path);
}

static int open_standard_output(struct output_file *output, struct error *err)
{
	*output =
		(struct output_file){ .path = "-", .fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) };
	output->is_open = output->fd >= 0;
	return output->is_open ? 0 : output_file_fail(output->path, err);
}

int record_file_open(struct record_file *file, const char *path, struct error *err)
{
	struct output_file *output = &file->output;

	*file = (struct record_file){ 0 };
	if (strcmp(path, "-") ? output_file_open(output, path, ACCESS_PRIVATE, err) :
				open_standard_output(output, err))
		return -1;
	if (isatty(output->fd))
		return fail(err, "a recording is binary, and %s is a terminal; give -o a file",
			    path);
	if (!output->draft)
		return 0;

	/* The lock is held until the file is moved, so that two recorders cannot both move one. */
	file->earlier_fd = output_file_open_earlier(output);
	file->holds_earlier = file->earlier_fd >= 0;
	if (file->holds_earlier && flock(file->earlier_fd, LOCK_EX | LOCK_NB) &&
	    errno == EWOULDBLOCK)
		return is_taken(file, err);
	flock(output->fd, LOCK_EX | LOCK_NB);
	return 0;
}

static void release_earlier(struct record_file *file)
{
	if (file->holds_earlier)
		close(file->earlier_fd);
	file->holds_earlier = false;
}

int record_file_publish(struct record_file *file, struct error *err)
{
	struct output_file *output = &file->output;

	if (file->holds_earlier && output_file_set_aside(output) && errno != ENOENT)
		return fail(err,
			    "cannot keep the earlier recording as %s.old: %m; move it away, or "
			    "choose another file with -o",
			    output->path);
	if (output_file_publish(output, false))
		return errno == EEXIST ? is_taken(file, err) : output_file_fail(output->path, err);
	release_earlier(file);
	return 0;
}

int record_file_close(struct record_file *file, struct error *err)
{
	release_earlier(file);
	/* A network file system may report a failed write only now. */
	return output_file_close(&file->output) ? output_file_fail(file->output.path, err) : 0;
}

bool record_file_is_stream(const char *path, int fd)
{
	struct stat file, stream;

	if (strcmp(path, "-") ? stat(path, &file) : fstat(STDOUT_FILENO, &file))
		return false;
	return !fstat(fd, &stream) && !S_ISCHR(file.st_mode) && file.st_dev == stream.st_dev &&
	       file.st_ino == stream.st_ino;
}
