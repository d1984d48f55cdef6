/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/hotspot/blobs.h"

enum site_rule {
	SITE_NONE, /* no frame can stand there */
	SITE_BY_SP,
	SITE_BY_BP,
	SITE_BY_EITHER, /* a stub whose instructions do not tell */
};

#define BP_UNCHANGED (-1)
/* In the interpreter this has the running bytecode; while a call is made, the caller's sp. */
#define DWARF_R13 13

/* One address in a blob: who runs there, and where its caller is. */
struct site {
	struct vm_locations locations; /* none if they could not be read */
	enum site_rule rule;
	/* From sp; or for SITE_BY_BP, the first is from bp. */
	s32 return_slot, bp_slot;
	bool has_caller_sp; /* in an adapter: r13 has been set to that */
};

/* NULL if the blob went before it could be read. */
const struct site *site_at(struct vm_walk *walk, struct blob *blob, u64 pc, bool is_exact);
