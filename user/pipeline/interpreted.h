/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "pipeline/lock_use.h"
#include "pipeline/threads.h"
#include "process/processes.h"
#include "runtimes/codes.h"
#include "runtimes/runtimes.h"

/* Merges a sample's interpreted frames with its native ones. */
struct interpreted;

struct interpreted *interpreted_create(struct runtimes *runtimes, struct sink *sink);
void interpreted_destroy(struct interpreted *interpreted);

/* The interpreted frames of one sample. */
struct runtime_frames {
	struct runtime_instance instance;
	struct interp_stack stack;
	u64 time_ns;
	struct lock_use lock; /* once interpreted_note_lock() has run */
};

/*
 * Every sample with an interpreter stack must come here, wanted or not, since it may define code
 * that later ones use. It also gives the thread the name that its program has for it. The result is
 * valid until the next call, and is NULL if the stack is of no use.
 */
const struct runtime_frames *interpreted_read(struct interpreted *interpreted,
					      const struct raw_sample *raw, struct threads *threads,
					      struct live_thread *thread);

/* Fills in the lock of what interpreted_read() has just returned. */
void interpreted_note_lock(struct interpreted *interpreted, const struct raw_sample *raw,
			   const struct user_stack *user, struct address_space *space);

struct mixed_stack {
	const u32 *frames; /* from the root */
	u32 depth; /* with the kernel's frames */
	const u64 *addresses; /* of the native user frames, leaf first */
	u32 nr_native;
	bool is_whole; /* the user frames reach the root */
	u8 flags; /* enum sample_flag, but for SAMPLE_TRUNCATED */
};

/* Replaces the frames, and sets the last two members to suit. */
void interpreted_merge(struct interpreted *interpreted, const struct runtime_frames *sample,
		       struct address_space *space, struct mixed_stack *stack);
/*
 * Equal for two stacks of one address space if they merge alike, but for the leaf's own frame;
 * 0 if that cannot be told. It needs the addresses, at least one, and not the frames.
 */
u64 interpreted_key(const struct interpreted *interpreted, const struct runtime_frames *sample,
		    struct address_space *space, const struct mixed_stack *stack);
/* What a wait was for, where the language knows better than the system call. */
enum state interpreted_wait_kind(const struct interpreted *interpreted,
				 const struct runtime_frames *sample, const struct raw_wait *wait,
				 enum state by_kernel);

/* Passes on warnings, and frees what no sample after the horizon can need. */
void interpreted_collect(struct interpreted *interpreted, u64 horizon_ns);
