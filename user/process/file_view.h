/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/*
 * A whole file, mapped read-only. If the file is cut short or its device fails, the bytes that are
 * gone read as zeroes in place of raising SIGBUS, provided that the thread does not block it.
 */
struct file_view {
	const u8 *bytes;
	size_t size;
	struct guarded_range *guard;
};

/* The descriptor may be closed afterwards. */
bool file_view_map(struct file_view *view, int fd, size_t size);
/* Does nothing to a view of all zeroes. */
void file_view_unmap(struct file_view *view);

bool file_view_lost_bytes(const struct file_view *view);
/* If these are a view's bytes, gives back its pages; they come in again when needed. */
void file_view_release_pages(const void *bytes);

/* Whether reading the file depends on a server, which may stop answering. This call may block. */
bool file_is_remote(int fd);
/* Reads a whole file into the heap; NULL if it is shorter than that. */
u8 *file_copy(int fd, size_t size);
