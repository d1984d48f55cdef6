/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "symbols/ranges.h"

struct line_sections {
	struct cursor lines, strings, line_strings, shared_strings;
};

/*
 * One unit's part of .debug_line, versions 2 to 5. libdw's reader is not used: it mixes the rows of
 * functions that the linker threw away into those of real code, and takes four times the memory.
 */
struct line_table {
	ARRAY(const char *) folders;
	ARRAY(struct source_file) files;
	ARRAY(struct line_row) rows;
	struct ranges sequences; /* their values are positions in first_rows */
	ARRAY(u32) first_rows;
};

/* The folder is the one compiled in, or NULL. False if damaged; the table then has the good part. */
bool line_table_init(struct line_table *table, const struct line_sections *sections, u64 offset,
		     const char *folder);
void line_table_deinit(struct line_table *table);
u64 line_table_memory(const struct line_table *table);

bool line_table_find(const struct line_table *table, u64 address, u32 *file, u32 *line);
/* NULL if there is no such file. A path that has to be joined is kept in the arena. */
const char *line_table_path(struct line_table *table, u64 file, struct arena *arena);
