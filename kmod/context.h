/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_CONTEXT_H
#define HRS_CONTEXT_H

#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include <hrsampler/device.h>

#include "grid.h"
#include "wakeup.h"

enum hrs_phase {
	HRS_OPENED,
	HRS_CONFIGURED, /* probes keep track of the targets, and nothing is sampled */
	HRS_STARTED,
	HRS_STOPPED,
};

/* A recording's settings and lifetime, which every layer may read. */
struct hrs_context {
	/* These are fixed once it is configured. */
	struct hrs_config config;
	struct hrs_grid grid;
	u32 room_needed; /* in a ring, for the largest sample without a copy */
	bool kernel_stacks;
	struct pid_namespace *pid_ns;
	cpumask_var_t cpu_mask;

	u32 min_period_ns; /* set by HRS_IOC_STRETCH */
	u32 cpu_starts;
	u64 start_ns, end_ns; /* U64_MAX until then */
	enum hrs_phase phase;
	struct hrs_wakeup wakeup;
};

static inline bool hrs_records_waits(const struct hrs_context *ctx)
{
	return ctx->config.flags & HRS_CONFIG_WAITING;
}

/* Both ids are 0 for a task that the opener cannot see. */
static inline void hrs_task_ids(const struct hrs_context *ctx, struct task_struct *task, u32 *pid,
				u32 *tid)
{
	if (likely(ctx->pid_ns == &init_pid_ns)) {
		*pid = task->tgid;
		*tid = task->pid;
	} else {
		*pid = task_tgid_nr_ns(task, ctx->pid_ns);
		*tid = task_pid_nr_ns(task, ctx->pid_ns);
	}
}

/* Returns the task with a reference, or NULL. */
static inline struct task_struct *hrs_get_task(const struct hrs_context *ctx, u32 id)
{
	struct task_struct *task = NULL;

	rcu_read_lock();
	if (id <= PID_MAX_LIMIT)
		task = get_pid_task(find_pid_ns(id, ctx->pid_ns), PIDTYPE_PID);
	rcu_read_unlock();
	return task;
}

/* Returns the task's mm, for the caller to mmput(), or NULL. */
static inline struct mm_struct *hrs_get_mm(const struct hrs_context *ctx, u32 id)
{
	struct task_struct *task = hrs_get_task(ctx, id);
	struct mm_struct *mm = task ? get_task_mm(task) : NULL;

	if (task)
		put_task_struct(task);
	return mm;
}

#endif
