/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_SCOPE_H
#define HRS_SCOPE_H

#include <linux/cgroup.h>

#include "percpu.h"
#include "threads.h"

/* Which tasks a recording is about. */
struct hrs_task_scope {
	struct hrs_context *ctx;
	struct hrs_threads
		threads; /* without slots unless targets are named or waits are recorded */
	struct cgroup __rcu *cgroup; /* with a reference */
	struct task_struct *awaiting_exec; /* only compared; cleared at its exec or death */
	u64 left_out, left_out_early, left_out_time_sum; /* under the table's lock */

	/* Of a cgroup without a table, roughly: those that have left may still count. */
	atomic_t members;
};

/* Whether the scope admits a task. All pass for HRS_SCOPE_TARGETS, which goes by the table. */
bool hrs_in_scope(const struct hrs_task_scope *scope, struct task_struct *task);
bool hrs_is_target(const struct hrs_task_scope *scope, struct task_struct *task);
/* Counts threads for which the table had no room. */
void hrs_scope_leave_out(struct hrs_task_scope *scope, unsigned int count);
/* Call it at a task's last switch, on that CPU. */
void hrs_scope_note_death(struct hrs_task_scope *scope, struct hrs_cpu *cpu,
			  struct task_struct *task);
u32 hrs_scope_alive(const struct hrs_task_scope *scope);
void hrs_scope_add_stats(struct hrs_task_scope *scope, struct hrs_stats *stats);

#endif
