/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "pipeline/frames.h"
#include "pipeline/interpreted.h"
#include "pipeline/merge_cache.h"
#include "pipeline/threads.h"
#include "pipeline/uploads.h"
#include "unwind/unwinder.h"

#define FRAME_CACHE_BITS 15

/* Turns a sample's addresses, or its copy of the stack, into a stack of the recording. */
struct stacks {
	struct writer *writer;
	struct frames *frames;
	struct account *account;
	struct unwinder *unwinder;
	struct uploads uploads;
	struct runtimes *runtimes;
	struct interpreted *interpreted;
	bool uses_walk;
	u32 max_depth;
	bool met_unknown_code; /* in the latest stack */

	/* Frames by address. */
	struct cached_frame {
		u64 address;
		u32 version, frame;
	} cache[1 << FRAME_CACHE_BITS];
	struct merge_cache merged;

	u32 numbers[HRS_MAX_USER_DEPTH + HRS_MAX_KERNEL_DEPTH];
	u64 unwound_frames[HRS_MAX_USER_DEPTH];
	struct code_range *unwound_ranges[HRS_MAX_USER_DEPTH];
};

static inline const u64 *kernel_frames_of(const struct hrs_sample *raw)
{
	return (const u64 *)((const u8 *)raw + raw->record.fixed_size);
}

/* What the account needs to know of a stack, once for each sample that is written with it. */
struct stack_result {
	u32 stack;
	u8 flags; /* enum sample_flag */
	u8 path, reason; /* enum counter; a reason only for COUNT_PATH_COPY */
};

/* The record's frames must lie inside it. The space may be NULL. */
struct stack_result stacks_resolve(struct stacks *stacks, const struct hrs_sample *raw,
				   struct live_thread *thread, struct address_space *space);
/* For a sample that is left out: its thread still needs tables, or it would go on being copied. */
void stacks_pass_over(struct stacks *stacks, const struct hrs_sample *raw,
		      struct address_space *space);
