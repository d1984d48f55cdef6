/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_SAMPLE_H
#define HRS_SAMPLE_H

#include "percpu.h"

/*
 * Samples are written to this CPU's ring, with interrupts off from the first step to the commit,
 * unless they are left open.
 */

/* Fills in the header and the thread. Returns NULL, having counted why, if it can't be kept. */
struct hrs_sample *hrs_sample_begin(struct hrs_cpu *cpu, struct task_struct *task, u64 now,
				    u64 running_ns, const struct hrs_wait *wait);
/* The task's memory must be the current task's. Without registers, its stack has moved on. */
void hrs_sample_add_user_stack(struct hrs_cpu *cpu, struct hrs_sample *sample,
			       struct task_struct *task, struct pt_regs *regs);
void hrs_sample_commit(struct hrs_cpu *cpu, struct hrs_sample *sample, u32 width_ns);
/* Commits a sample of the current task, or leaves it open for the tasklet. */
void hrs_sample_finish(struct hrs_cpu *cpu, struct hrs_sample *sample, u32 width_ns);
/* All three steps, for the task that a timer has interrupted. */
void hrs_sample_on_time(struct hrs_cpu *cpu, u64 now, u32 width_ns);
/* The same after missed instants, or from the scheduler: without registers, the kernel stack is the caller's. */
void hrs_sample_late(struct hrs_cpu *cpu, struct pt_regs *regs, u64 now, u32 width_ns,
		     u32 weight_ns, u64 missed_ns);
/* Keeps the weight of a sample or a wait that can't be written. */
void hrs_sample_lose(struct hrs_cpu *cpu, struct task_struct *task, u64 now, u64 running_ns,
		     const struct hrs_wait *wait);

/* Lets interrupts come on before a sample is committed. The next to begin on this CPU closes it. */
void hrs_sample_open(struct hrs_cpu *cpu, struct hrs_open_sample open);
/* Ends that, and leaves the commit to the caller. */
struct hrs_open_sample hrs_sample_take_back(struct hrs_cpu *cpu);
/* Commits the open sample, if there is one, as it stands. The sweep's is dropped, being unconfirmed. */
void hrs_sample_close(struct hrs_cpu *cpu);

/* PREEMPT_RT runs tasklets in a thread, and must not be kept from preempting for so long. */
static __always_inline bool hrs_needs_second_walk(const struct hrs_cpu *cpu,
						  const struct hrs_sample *sample)
{
	return !IS_ENABLED(CONFIG_PREEMPT_RT) && sample->flags & HRS_SAMPLE_INTERPRETED &&
	       cpu->buffers->unwinder.ran_short && !cpu->buffers->is_stand_in;
}

#endif
