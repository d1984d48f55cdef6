/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"
#include "process/binary.h"
#include "symbols/function_bounds.h"

/* Finds where a function's instructions move sp and its rules take no notice. */
struct audit {
	struct function_bounds bounds; /* set its elf, and leave the rest zeroes */
	struct map by_start; /* a place in suspects, plus 2; or 1 if the function is sound */
	ARRAY(struct suspect) suspects;
};

/* Offsets, from the end of the first such instruction to just beyond the end of the last. */
struct suspect {
	u64 start, end;
	bool realigns;
};

/* False unless the offset is in such a part. It says nothing of which rule is right there. */
bool audit_find(struct audit *audit, const struct binary *binary, u64 offset,
		struct suspect *suspect);
void audit_free(struct audit *audit);
