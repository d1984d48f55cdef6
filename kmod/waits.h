/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_WAITS_H
#define HRS_WAITS_H

#include "quota.h"
#include "scope.h"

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

/* What this CPU's softirqs work for; see wakers.c. */
struct hrs_softirq {
	/* Of a packet that is yet to be received. It is only compared. */
	const struct task_struct *sender;
	u8 vector; /* of the latest */
	bool is_senders, is_left_over;
};

/* Samples the waits that end on one CPU. Only that CPU changes it, with interrupts off. */
struct hrs_waits {
	struct hrs_cpu *cpu;
	struct hrs_task_scope *scope;
	struct hrs_waits __percpu *all;
	struct hrs_thread *current_thread; /* NULL for a stranger; stale while must_search is set */
	bool must_search; /* a task can enter the table while it runs */
	bool needs_slow_path; /* with must_search, and for one switch after a refresh */
	bool is_holding;
	u8 drafts; /* that the sweep has written here since it last finished a read */
	u64 due_ns; /* the next instant, as waits that begin here see it */
	u64 departure; /* for those waits; see struct hrs_thread */
	u64 cost_at_switch_ns; /* the CPU's count at the switch that held a wait */
	struct irq_work delivery;
	struct hrs_quota quota; /* whoever holds this CPU's run queue changes it */
	struct hrs_softirq softirq; /* changed with softirqs off */
	struct hrs_held_wait held;
};

/* Stops following a thread that has left the scope. A wait that it is in counts as lost. */
void hrs_waits_abandon(struct hrs_waits __percpu *all, struct task_struct *task);
/* Call it at a switch to a thread whose wait may have weight, with the thread locked. */
void hrs_waits_sample(struct hrs_waits *waits, struct hrs_thread *thread, struct task_struct *task,
		      u64 now);
/* Writes out the wait that this CPU holds, if any. */
void hrs_waits_deliver(struct hrs_waits *waits);

/* Fills in the times and weights up to now. False if no part of the wait is in the recording. */
bool hrs_wait_measure(const struct hrs_context *ctx, const struct hrs_thread *thread,
		      bool is_runnable, u64 now, struct hrs_wait *wait);
/* Adds the kernel stack and the user registers to the held wait. The thread is locked and off its CPU. */
void hrs_wait_hold(struct hrs_waits *waits, const struct hrs_thread *thread,
		   struct task_struct *task);
/* Builds the held wait's record in the ring, without committing it. NULL if it was counted as lost. */
struct hrs_sample *hrs_wait_build(struct hrs_waits *waits, bool in_place);

static inline u64 hrs_wait_total_weight(const struct hrs_wait *wait)
{
	return wait->blocked_weight_ns + wait->runnable_weight_ns;
}

#endif
