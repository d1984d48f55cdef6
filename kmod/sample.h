/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_SAMPLE_H
#define HRS_SAMPLE_H

#include <linux/ptrace.h>

#include <hrsampler/device.h>

struct hrs_cpu;

/*
 * A sample is built in place in this CPU's ring, with interrupts off throughout. It grows at its
 * end, record.size, and nobody sees it unless it is committed.
 */
static inline void *hrs_sample_end(struct hrs_sample *sample)
{
	return (void *)sample + sample->record.size;
}

/* Fills in the header and the thread. Returns NULL, having counted why, if it can't be kept. */
struct hrs_sample *hrs_sample_begin(struct hrs_cpu *cpu, struct task_struct *task,
				    const struct hrs_wait *wait);
/* The task's memory must be the current task's. Without registers, its stack has moved on. */
void hrs_sample_add_user_stack(struct hrs_cpu *cpu, struct hrs_sample *sample,
			       struct task_struct *task, struct pt_regs *user_regs);
void hrs_sample_commit(struct hrs_cpu *cpu, struct hrs_sample *sample, u32 width_ns);

/* All of that for the current task. Without registers, the kernel stack is the caller's. */
void hrs_sample_running(struct hrs_cpu *cpu, struct pt_regs *regs, u64 now);
void hrs_sample_late(struct hrs_cpu *cpu, struct pt_regs *regs, u64 now, u32 weight_ns,
		     u64 missed_ns);

/* Keeps the weight of a wait that can't be written. */
void hrs_sample_lose_wait(struct hrs_cpu *cpu, struct task_struct *task,
			  const struct hrs_wait *wait);

#endif
