/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "naming/code_frames.h"
#include "pipeline/threads.h"
#include "pipeline/user_stack.h"
#include "runtimes/vm/vms.h"

/* What the pipeline does for the samples of processes that have a virtual machine. */
struct vm_stacks {
	struct vms *vms;
	struct sink *sink;
	struct code_frames code_frames;
	u32 compiling; /* the frame that says so, plus 1 */
	/* The mapping of a VM's file that was last met. */
	struct vm_code {
		u64 version; /* of its process's ranges */
		u64 start, end, bias;
	} code;

	/* Of the sample in hand. */
	const struct vm_walk *walk;
	u8 wait; /* as in struct vm_function */

	/* The latest stack, before and after it was turned. Its root is last in each array. */
	u64 given[HIGHEST_MAX_DEPTH], frames[HIGHEST_MAX_DEPTH];
	u64 store; /* that its locations are in; 0 if it is of no use to the next */
	u32 depth, epoch;
};

void vm_stacks_init(struct vm_stacks *stacks, struct vms *vms, struct sink *sink);
void vm_stacks_deinit(struct vm_stacks *stacks);

/* Before a sample is unwound. It also gives the thread the name that its program has for it. */
void vm_stacks_begin(struct vm_stacks *stacks, const struct raw_sample *raw, struct vm *vm,
		     struct threads *threads, struct live_thread *thread);
/*
 * Afterwards. It turns the VM's frames into those of stacks.h, and returns the sample's flags.
 * The stack is valid until the next call.
 */
u16 vm_stacks_finish(struct vm_stacks *stacks, const struct raw_sample *raw,
		     struct address_space *space, struct user_stack *user);

/* What a wait of the sample in hand was for, where the VM knows better than the system call. */
static inline enum state vm_stacks_wait_kind(const struct vm_stacks *stacks, enum state by_kernel)
{
	return stacks->wait != STATE_RUNNING && by_kernel == STATE_LOCK_WAIT ? stacks->wait :
									       by_kernel;
}

/* Passes on warnings, and frees what no sample after the horizon can need. */
void vm_stacks_collect(struct vm_stacks *stacks, const struct processes *processes, u64 horizon_ns);
