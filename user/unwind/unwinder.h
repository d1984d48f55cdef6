/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/processes.h"
#include "recording/types.h"
#include "unwind/patches.h"
#include "unwind/state.h"

/* Unwinds copied stacks with all of DWARF's call frame information, and remembers the rules. */
struct unwinder;

struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);
void unwinder_forget(struct unwinder *unwinder, const struct binary *binary);

#define MAX_STACK_PATCHES 128

struct unwound {
	u64 *frames; /* leaf first */
	struct code_range **ranges; /* of each frame; NULL outside any */
	u32 depth, max_depth;
	bool is_whole;
	u8 cut; /* enum cut, unless it is whole */
	bool met_unknown_code; /* an address lay in no known mapping */
	bool ran_out; /* something was asked for that the copy does not hold */
	bool has_own_frames; /* some were given by the process's own unwinder */
	bool by_rules_alone; /* the caller sets it to leave the process's own unwinder out */
	struct patch *patches; /* if set, gets what a table needs for this stack */
	u32 nr_patches;
};

void unwind(struct unwinder *unwinder, struct unwind_state *state, struct address_space *space,
	    u64 time_ns, struct unwound *stack);

/* Checks a frame of a stack that the source has walked, given the one that it seems to call. */
bool unwinder_may_be_caller(struct unwinder *unwinder, struct address_space *space, u64 time_ns,
			    const struct mapping *mapping, u64 address, u64 callee);
/* Whether a walk cannot have found this frame's true caller. If so, the patch keeps walks from it. */
bool unwinder_rule_is_wrong(struct unwinder *unwinder, struct address_space *space, u64 time_ns,
			    u64 address, bool is_leaf, struct patch *patch);
