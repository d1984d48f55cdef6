/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/error.h"

/*
 * The file that record writes. It has another name until sampling has begun, so that a failure
 * leaves an earlier recording as it was, and it is locked against other recorders.
 */
struct record_file {
	const char *path;
	char *draft; /* NULL once it is in place, and for a device or a pipe */
	int fd, earlier_fd;
};

/* "-" is standard output. */
int record_file_open(struct record_file *file, const char *path, struct error *err);
/* Gives it its name, and keeps an earlier file as PATH.old. */
int record_file_publish(struct record_file *file, struct error *err);
/* Removes it if it was never published. */
int record_file_close(struct record_file *file, struct error *err);
