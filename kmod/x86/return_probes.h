/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_RETURN_PROBES_H
#define HRS_RETURN_PROBES_H

#include <linux/sched.h>
#include <asm/unwind.h>

#include <hrsampler/x86/step.h>

/* Another tool's return probe puts a trampoline in place of a return address. These undo that. */

/* As many as the kernel lets a task have. */
#define HRS_MAX_PROBED_RETURNS 64

/* What uprobes have changed in a task. It is a copy, since the task may wake and free its own. */
struct hrs_uprobes {
	u64 copy, original; /* of an instruction that is being stepped; copy is 0 if none is */
	u32 count;
	struct hrs_probed_return {
		u64 slot, address;
	} returns[HRS_MAX_PROBED_RETURNS];
};

static inline bool hrs_has_uprobes(const struct task_struct *task)
{
#ifdef CONFIG_UPROBES
	return READ_ONCE(task->utask);
#else
	return false;
#endif
}

/* For the current task with interrupts off, or one that is kept off its CPU. */
void hrs_uprobes_read(struct hrs_uprobes *probes, struct task_struct *task);
/* Moves a leaf that is in the kernel's page for probes to where the program is. */
struct hrs_frame hrs_uprobes_mend_leaf(const struct hrs_uprobes *probes, struct hrs_frame leaf);
/* For a frame that a step has just given. Returns false if it is no trampoline. */
bool hrs_uprobes_mend_caller(const struct hrs_uprobes *probes, struct hrs_frame *caller);
/* For a copy of the stack at an address. Both are whole words. */
void hrs_uprobes_mend_bytes(const struct hrs_uprobes *probes, void *bytes, u64 address, u32 size);

void hrs_unwind_past_rethooks(struct unwind_state *state);

/*
 * The kernel's unwinder undoes a kretprobe only for a task that is asleep or current. For one that
 * is about to get a CPU it gives up, and in 6.1 with a warning.
 */
static __always_inline void hrs_unwind_next_frame(struct unwind_state *state)
{
#ifdef CONFIG_RETHOOK
	if (unlikely(READ_ONCE(state->task->rethooks.first)) && state->task != current) {
		hrs_unwind_past_rethooks(state);
		return;
	}
#endif
	unwind_next_frame(state);
}

#endif
