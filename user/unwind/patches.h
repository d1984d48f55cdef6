/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"
#include "unwind/rows.h"

/* A rule that copies have shown to hold in a part of a file, whatever its table says. */
struct patch {
	struct binary *binary;
	u32 offset, size;
	struct hrs_rule rule;
};

/* Those of one file. All zeroes is an empty set. */
struct patches {
	struct map by_offset;
};

enum patch_state {
	PATCH_NEW,
	PATCH_WAITING, /* it was added before, but is in no table yet */
	PATCH_APPLIED,
};

enum patch_state patches_add(struct patches *patches, const struct patch *patch);
/* Like rows_build(). A file without rules of its own can have a table of patches alone. */
bool rows_build_patched(struct binary *binary, struct patches *patches, struct rows *table);
void patches_free(struct patches *patches);
