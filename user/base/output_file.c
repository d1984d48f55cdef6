// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

static const char *volatile unfinished;

static void remove_and_die(int number)
{
	if (unfinished)
		unlink(unfinished);
	signal(number, SIG_DFL);
	raise(number);
}

static void remove_at_signals(const char *path)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

	unfinished = path;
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

static void open_temporary(struct output_file *file, mode_t mode)
{
	char *real = realpath(file->path, NULL);

	file->final_path = real ? real : xstrdup(file->path);

	int folder_length = (int)(text_basename(file->final_path) - file->final_path);

	file->temporary_path = xasprintf("%.*s.hrsample-XXXXXX", folder_length, file->final_path);
	file->fd = mkostemp(file->temporary_path, O_CLOEXEC);
	if (file->fd >= 0) {
		remove_at_signals(file->temporary_path);
		fchmod(file->fd, mode);
	}
}

int output_file_open(struct output_file *file, const char *path, unsigned int mode,
		     struct error *err)
{
	mode_t mask = umask(0);
	struct stat old;
	bool exists = !stat(path, &old);

	umask(mask);
	*file = (struct output_file){ .fd = -1, .path = path };
	/* Behind /dev/stdout may be a file that the shell has opened, which must stay the same. */
	if (exists && (!S_ISREG(old.st_mode) || !strncmp(path, "/dev/std", 8) ||
		       !strncmp(path, "/dev/fd/", 8)))
		file->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	else if (!exists || !access(path, W_OK))
		open_temporary(file, exists ? old.st_mode & 0777 : mode & ~mask);
	if (file->fd >= 0)
		return 0;
	output_file_fail(path, err);
	free(file->final_path);
	free(file->temporary_path);
	return -1;
}

static void release(struct output_file *file, bool keep)
{
	if (file->temporary_path && !keep)
		unlink(file->temporary_path);
	unfinished = NULL;
	free(file->final_path);
	free(file->temporary_path);
}

int output_file_commit(struct output_file *file, struct error *err)
{
	int result = 0;

	if (close(file->fd) ||
	    (file->temporary_path && rename(file->temporary_path, file->final_path)))
		result = output_file_fail(file->path, err);
	release(file, !result);
	return result;
}

void output_file_discard(struct output_file *file)
{
	close(file->fd);
	release(file, false);
}
