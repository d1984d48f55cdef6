/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/error.h"

/*
 * A file that appears whole or not at all: it is written beside its path and then renamed.
 * A device or a pipe is written in place. One may be open at a time.
 */
struct output_file {
	int fd;
	const char *path;
	char *final_path, *temporary_path;
};

/* A file that is replaced keeps its mode; a new one gets this, less the umask. */
int output_file_open(struct output_file *file, const char *path, unsigned int mode,
		     struct error *err);
/* Each of these closes it. */
int output_file_commit(struct output_file *file, struct error *err);
void output_file_discard(struct output_file *file);

/* The error for a write that set errno. */
int output_file_fail(const char *path, struct error *err);
