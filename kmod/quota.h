/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_QUOTA_H
#define HRS_QUOTA_H

#include "compat.h"
#include "grid.h"
#include "threads.h"

#define HRS_QUOTA_STALLS 64

/*
 * When cgroups were throttled on one CPU, for having used up their quota. The scheduler has no
 * tracepoint for that, so it is inferred from the tasks that switch and wake there. The end of a
 * stall is seen at the next of those, which on a busy CPU can be a time slice late.
 *
 * It changes under that CPU's run queue lock. Others read it without, and trust only what they clamp.
 */
struct hrs_quota {
	u64 open; /* a bit for each stall that is still going on */
	u64 latest_end_ns;
	unsigned int next;
	struct hrs_stall {
		const void *group; /* only compared */
		struct task_struct *witness; /* of that group; alive only if it is in the table */
		bool holds_witness; /* it is runnable, so it can leave this CPU only afterwards */
		u64 from_ns, until_ns;
	} stalls[HRS_QUOTA_STALLS];
};

struct hrs_quota_time {
	u64 ns, weight_ns;
};

/* Ends the stalls that are over. The task is runnable on that CPU, or about to run there. */
void hrs_quota_review(struct hrs_quota *quota, const struct hrs_threads *threads,
		      const struct task_struct *task);
/* Opens a stall for the group of a task that is throttled, unless one is open already. */
void hrs_quota_note_stall(struct hrs_quota *quota, const struct hrs_threads *threads,
			  struct task_struct *task);
/* Returns for how much of that time the task's group was throttled there. */
struct hrs_quota_time hrs_quota_measure(const struct hrs_quota *quota,
					const struct task_struct *task, u64 from_ns, u64 until_ns,
					const struct hrs_grid *grid, u32 width_ns);

#endif
