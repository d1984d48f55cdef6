/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <gelf.h>

#include "base/array.h"
#include "process/file_view.h"
#include "recording/types.h"
#include "symbols/options.h"

/* An ELF file that we opened ourselves. All zeroes is none. */
struct debug_file {
	struct file_view view;
	u8 *inflated; /* in place of the view, for one that lay inside another */
	Elf *elf;
	char *path;
};

void debug_file_close(struct debug_file *file);

struct warnings {
	char **items;
	size_t count, capacity;
};

enum debug_role {
	ROLE_DEBUG, /* what was stripped from a program */
	ROLE_PROGRAM, /* the program itself, when a recording is named later */
	ROLE_SHARED, /* what dwz moved out of several debug files */
};

struct debug_query {
	enum debug_role role;
	/* Of the file that is wanted, or whose debug file is. Its path may be relative for dwz. */
	const struct dso *dso;
	const char *link; /* from .gnu_debuglink, or NULL */
	u32 link_crc;
	const char *referrer; /* for dwz: the path of the file that names it */
	u32 pid; /* a process in whose root to look first, or 0 */
	const struct naming_options *options;
};

/*
 * Looks in the usual places for a file that matches, and gives up on a mount that hangs. When there
 * is none, each file that lay in such a place and did not match gets a warning.
 */
bool debug_file_find(const struct debug_query *query, struct debug_file *file,
		     struct warnings *warnings);
/* Asks the servers in DEBUGINFOD_URLS. It may take long. */
bool debug_file_fetch(const struct debug_query *query, struct debug_file *file,
		      struct warnings *warnings);
/* MiniDebugInfo: more symbols, compressed into the program. */
bool debug_file_unpack(Elf *program, struct debug_file *file);

struct build_id_text {
	char text[2 * BUILD_ID_MAX + 1];
};

struct build_id_text build_id_in_hex(const u8 *id, size_t size);
