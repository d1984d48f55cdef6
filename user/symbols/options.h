/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/error.h"

#define MAX_DEBUG_DIRS 16

/* All zeroes gives the defaults. */
struct naming_options {
	const char *vmlinux;
	const char *debug_dirs[MAX_DEBUG_DIRS];
	size_t nr_debug_dirs;
	bool symbols_only; /* read no DWARF: no lines and no inlined frames */
	u32 threads; /* that name a recording's frames; 0 is 1 */
	bool prompt; /* someone is watching: name at normal priority */
};

/* These take --vmlinux and --debug-dir into a struct naming_options. Each checks
 * that the path is there and of the right kind. */
int naming_options_set_vmlinux(void *field, const char *path, struct error *err);
int naming_options_add_debug_dir(void *field, const char *path, struct error *err);
