/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"
#include "unwind/patches.h"
#include "unwind/rule.h"
#include "unwind/x86/audit.h"

/* One file's rules for copied stacks, each worked out when it is first needed. */
struct file_rules {
	struct binary *binary;
	Elf *elf; /* NULL if the file could not be read */
	struct map by_offset; /* four times the offset, plus 2 if inferred and 1 if exact */
	struct map callees; /* enum callee, by the offset at which the call ends */
	u64 entry_offset;
	struct audit audit;

	/* The sources, in the order in which they are tried. */
	Dwarf_CFI *eh_frame;
	Elf *segments; /* the file without its sections, if eh_frame was opened from that */
	bool has_tried_rows, has_tried_debug_frame;
	struct rows rows;
	struct dwarf_file *dwarf_file;
	Dwarf *dwarf;
};

struct file_rules *file_rules_create(struct binary *binary);
void file_rules_destroy(struct file_rules *file);

/* NULL unless it has been worked out before. */
static inline const struct frame_rule *file_rules_known(const struct file_rules *file, u64 offset,
							bool is_exact)
{
	return map_get_pointer(&file->by_offset, offset * 4 + is_exact);
}

/* The offset is exact for a leaf, and 1 less than a return address for a caller. */
const struct frame_rule *file_rules_find(struct file_rules *file, u64 offset, bool is_exact);
/* The rule that the instructions give, whatever the unwind information says. */
const struct frame_rule *file_rules_infer(struct file_rules *file, u64 offset, bool is_exact);

/* For the rule at an offset, which must be a patch. */
struct patch file_rules_patch(struct file_rules *file, u64 offset, const struct frame_rule *rule);

/* What may be running on top of a call, with no frame between. */
enum callee {
	CALLEE_NONE, /* there is no call */
	CALLEE_LINKED, /* through the PLT or the GOT */
	CALLEE_FIXED,
	CALLEE_JUMPS, /* a fixed function, or whatever that jumps to */
	CALLEE_ANY,
};

/* For the call that ends at an offset. */
enum callee file_rules_callee(struct file_rules *file, u64 offset);
