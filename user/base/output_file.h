/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/safe_path.h"

/*
 * The one way in which any command creates a file. It is written as a draft beside its place and
 * then renamed, so it appears whole or not at all. A pipe or a character device is written in
 * place. What another user has put there is never written through. All zeroes is a closed one.
 */
struct output_file {
	const char *path;
	int fd;
	bool is_open;
	struct place place;
	char *draft; /* its name until it is published; NULL for a stream */
};

/* Who may read a new file. Under sudo its owner is the caller. */
struct output_access {
	mode_t mode; /* less the umask */
	gid_t group; /* that the mode's bits are meant for */
	bool keeps_earlier_mode; /* and owner, of a file that it replaces */
};

#define ACCESS_PRIVATE ((struct output_access){ .mode = 0600 })

/* For a file that is made from these: no more open than any of them. "-" is standard input. */
struct output_access output_access_like(const char *const *paths, size_t count);

int output_file_open(struct output_file *file, const char *path, struct output_access access,
		     struct error *err);
/* For one file at a time: a signal that ends the program removes its draft. */
void output_file_guard(const struct output_file *file);
/* Opens the regular file that it would replace, to be read. Returns -1 if there is none. */
int output_file_open_earlier(const struct output_file *file);
/* Renames that to PATH.old. These two return -1 with errno. */
int output_file_set_aside(const struct output_file *file);
/* Gives the draft its name, and leaves it open. It fails with EEXIST unless it may replace. */
int output_file_publish(struct output_file *file, bool may_replace);
/* Removes it if it is still a draft. Returns -1 with errno if a write has failed after all. */
int output_file_close(struct output_file *file);
/* Publishes it if all was written, and closes it. */
int output_file_commit(struct output_file *file, struct error *err);

void output_file_remove(const char *path);

/* The error for a write that set errno. */
int output_file_fail(const char *path, struct error *err);
