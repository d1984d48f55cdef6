/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"
#include "unwind/rows.h"
#include "unwind/rule.h"

/* One file's rules for copied stacks, each worked out when it is first needed. */
struct file_rules {
	struct binary *binary;
	Elf *elf; /* NULL if the file could not be read */
	struct map by_offset; /* twice the offset, plus 1 for an exact one */
	u64 entry_offset;

	/* The sources, in the order in which they are tried. */
	Dwarf_CFI *eh_frame;
	bool has_tried_rows, has_tried_debug_frame;
	struct rows rows;
	struct dwarf_file *dwarf_file;
	Dwarf *dwarf;
};

struct file_rules *file_rules_create(struct binary *binary);
void file_rules_destroy(struct file_rules *file);

/* The offset is exact for a leaf, and 1 less than a return address for a caller. */
const struct frame_rule *file_rules_find(struct file_rules *file, u64 offset, bool is_exact);
