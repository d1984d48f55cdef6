/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "pipeline/threads.h"
#include "process/processes.h"
#include "runtimes/runtimes.h"

/* Merges a sample's interpreted frames with its native ones. */
struct interpreted;

struct interpreted *interpreted_create(struct runtimes *runtimes, struct writer *writer);
void interpreted_destroy(struct interpreted *interpreted);

/* For code on a stack that was copied: it may be an interpreter under some other name. */
static inline void interpreted_examine(struct runtimes *runtimes, struct code_range *range, u32 tid)
{
	if (unlikely(!range->examined)) {
		range->examined = true;
		runtimes_examine(runtimes, tid, &range->mapping);
	}
}

/*
 * Every sample with HRS_SAMPLE_INTERPRETED comes here first, wanted or not, since it may define
 * what later ones use. Gives the thread its program's name for it. The next four calls are about
 * the sample that was read last.
 */
void interpreted_read(struct interpreted *interpreted, const struct hrs_sample *raw,
		      struct address_space *space, struct threads *threads,
		      struct live_thread *thread);

u32 interpreted_depth(const struct interpreted *interpreted);

struct mixed_stack {
	const u32 *frames; /* from the root */
	u32 depth; /* with the kernel's frames */
	const u64 *addresses; /* of the native user frames, leaf first */
	u32 nr_native;
	bool is_whole; /* the user frames reach the root */
	u8 flags; /* enum sample_flag, but for SAMPLE_TRUNCATED */
};

/* Replaces the frames, and sets the last two members to suit. */
void interpreted_merge(struct interpreted *interpreted, struct address_space *space,
		       struct mixed_stack *stack);
/*
 * Equal for two stacks of one address space if they merge alike, but for the leaf's own frame;
 * 0 if that cannot be told. It needs the addresses, at least one, and not the frames.
 */
u64 interpreted_key(const struct interpreted *interpreted, struct address_space *space,
		    const struct mixed_stack *stack);
/* What a wait was for, where the language knows better than the system call. */
enum state interpreted_wait_kind(const struct interpreted *interpreted, const struct hrs_wait *wait,
				 enum state by_kernel);

/* Passes on warnings, and frees what no sample after the horizon can need. */
void interpreted_collect(struct interpreted *interpreted, u64 horizon_ns);
