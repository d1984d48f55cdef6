/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/output_file.h"

/*
 * The file that record writes. It is a draft until sampling has begun, so that a failure leaves
 * an earlier recording as it was, and it is locked against other recorders. All zeroes is a closed one.
 */
struct record_file {
	struct output_file output;
	bool holds_earlier;
	int earlier_fd;
};

/* "-" is standard output. */
int record_file_open(struct record_file *file, const char *path, struct error *err);
/* Gives it its name, and keeps an earlier file as PATH.old. */
int record_file_publish(struct record_file *file, struct error *err);
/* Removes it if it was never published. */
int record_file_close(struct record_file *file, struct error *err);

/* Whether a recording that is written there would share its bytes with the descriptor's. */
bool record_file_is_stream(const char *path, int fd);
