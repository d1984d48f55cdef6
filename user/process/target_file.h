/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <sys/stat.h>

#include "process/mapping.h"

/*
 * Opens files by paths that a target controls. Only regular files are opened, and no path leads
 * out of the root that it starts from. A mount can still hang, so call these from a blocking job.
 * Each returns a descriptor, or -1.
 */

/* The very file behind a mapping, with the contents that it had then. */
int target_open_mapped(const struct mapping_report *report, struct stat *status);

/* A process's root directory. */
int target_open_root(u32 pid);
int target_open_directory(int root, const char *path);
/* With a root of AT_FDCWD, an ordinary path of our own. */
int target_open_file(int root, const char *path, struct stat *status);

/* The roots of the latest targets, kept for processes that are gone: an index from 0 up. */
#define KEPT_ROOTS 16
int target_open_kept_root(size_t index);
/* Notes a process's end, and says whether that leaves a kept root without a known user. */
bool target_process_ended(u32 pid);
/* Closing one may unmount it, and so block. */
void target_close_unused_roots(void);
void target_forget_roots(void);

/* The length of a reported path without the kernel's " (deleted)". */
size_t target_path_length(const char *path);
