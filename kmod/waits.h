/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_WAITS_H
#define HRS_WAITS_H

#include <linux/ptrace.h>

#include "threads.h"

/* One that lasts longer is read while it is still going on. */
#define HRS_LONG_WAIT_NS (400 * NSEC_PER_MSEC)

/* A wait between the moment at which its thread is seen off the CPU and its user stack is read. */
struct hrs_held_wait {
	struct task_struct *task;
	u32 width_ns;
	u8 kernel_flags;
	u16 nr_kernel;
	struct hrs_wait wait; /* of its sample, only the time and the CPU are set */
	struct pt_regs user_regs;
	u64 kernel_frames[HRS_MAX_KERNEL_DEPTH];
};

struct hrs_cpu;
struct hrs_recording;

void hrs_waits_init(struct hrs_cpu *cpu);
void hrs_waits_begin_thread(const struct hrs_recording *rec, struct hrs_thread *thread,
			    struct task_struct *task);

/* For a thread that has left the scope. A wait that it is in counts as lost. */
void hrs_waits_abandon(struct hrs_recording *rec, struct task_struct *task);

/* At a switch to a thread whose wait may have weight. The thread must be locked. */
void hrs_waits_sample(struct hrs_cpu *cpu, struct hrs_thread *thread, struct task_struct *task,
		      u64 now);

/* Takes note of the current task, and delivers what is held. */
void hrs_waits_refresh(struct hrs_cpu *cpu);
/* Writes out the wait that this CPU holds, if any. */
void hrs_waits_deliver(struct hrs_cpu *cpu);

/* Fills in the times and weights up to now. False if no part of it is in the recording. */
bool hrs_wait_measure(const struct hrs_recording *rec, const struct hrs_thread *thread,
		      bool is_runnable, u64 now, struct hrs_wait *wait);
/* Adds the kernel stack and the user registers to the CPU's held wait. The thread is locked and off. */
void hrs_wait_hold(struct hrs_cpu *cpu, const struct hrs_thread *thread, struct task_struct *task);
/* Builds its record in this CPU's ring, without committing it. NULL if it was counted as lost. */
struct hrs_sample *hrs_wait_build(struct hrs_cpu *cpu, struct hrs_held_wait *held, bool in_place);

static inline u64 hrs_wait_total_weight(const struct hrs_wait *wait)
{
	return wait->blocked_weight_ns + wait->runnable_weight_ns;
}

#endif
