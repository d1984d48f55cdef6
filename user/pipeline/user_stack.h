/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/events.h"
#include "unwind/unwinder.h"

/* The native user frames of a sample, and how they were had. */
struct user_stack {
	const u64 *frames; /* leaf first */
	u32 depth;
	bool is_whole;
	u8 path, reason; /* enum counter; there is a reason only for COUNT_PATH_COPY */
	u8 cut; /* enum cut, if the frames are the copy's and not whole */
};

/* Finishes the stacks that a source has left as copies. */
struct copy_unwinder {
	struct unwinder *unwinder;
	struct account *account; /* for the results of --unwind check */
	bool source_walks;
	u32 max_depth;
	u64 frames[HIGHEST_MAX_DEPTH];
	struct code_range *ranges[HIGHEST_MAX_DEPTH];
	struct patch patches[MAX_STACK_PATCHES];
};

/* Returns the stack as far as the source got. Frames are of no use without an address space. */
static inline struct user_stack user_stack_of(const struct raw_sample *raw, bool has_space)
{
	if (likely(raw->nr_user && has_space))
		return (struct user_stack){ raw->frames + raw->nr_kernel, raw->nr_user,
					    raw->user_stack == RAW_USER_WHOLE,
					    .path = COUNT_PATH_WALK };
	return (struct user_stack){
		.is_whole = raw->user_stack == RAW_USER_NONE,
		.path = raw->user_stack <= RAW_USER_EXEC_OR_EXIT ? COUNT_PATH_NONE :
								   COUNT_PATH_DROPPED,
	};
}

/* The stack in a sample's copy, which may be NULL. Its frames are valid until the next call. */
void user_stack_unwind(struct copy_unwinder *copies, const struct stack_copy *copy,
		       struct address_space *space, u64 time_ns, bool by_rules_alone,
		       struct unwound *stack);

/*
 * If the source's walk stopped early, that stack takes the walk's place. Otherwise it only checks
 * the walk, and false is returned.
 */
bool user_stack_finish(struct copy_unwinder *copies, const struct raw_sample *raw,
		       const struct unwound *unwound, struct user_stack *user);

/* Why a stack with these flags is truncated. */
enum cut user_stack_why_cut(const struct user_stack *user, const struct raw_sample *raw, u16 flags);
