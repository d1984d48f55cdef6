// SPDX-License-Identifier: GPL-2.0-only
#include "scope.h"

bool hrs_in_scope(const struct hrs_task_scope *scope, struct task_struct *task)
{
	bool inside;

	if (!task->pid)
		return false;
	switch (scope->ctx->config.scope) {
	case HRS_SCOPE_USER_THREADS:
		return !(task->flags & PF_KTHREAD);
	case HRS_SCOPE_KERNEL_THREADS:
		return task->flags & PF_KTHREAD;
	case HRS_SCOPE_CGROUP:
		rcu_read_lock();
		inside = task_under_cgroup_hierarchy(task, rcu_dereference(scope->cgroup));
		rcu_read_unlock();
		return inside;
	default:
		return true;
	}
}

bool hrs_is_target(const struct hrs_task_scope *scope, struct task_struct *task)
{
	if (scope->threads.slots)
		return hrs_threads_find(&scope->threads, task) >= 0;
	return hrs_in_scope(scope, task);
}

u32 hrs_scope_alive(const struct hrs_task_scope *scope)
{
	/* Pairs with hrs_on_sched_process_exec(): a task is counted in one place or the other. */
	bool awaited = smp_load_acquire(&scope->awaiting_exec);

	return READ_ONCE(scope->threads.count) + awaited;
}

void hrs_scope_note_death(struct hrs_task_scope *scope, struct hrs_cpu *cpu,
			  struct task_struct *task)
{
	if (READ_ONCE(scope->awaiting_exec) == task)
		WRITE_ONCE(scope->awaiting_exec, NULL);
	if (!scope->threads.slots && scope->ctx->config.scope == HRS_SCOPE_CGROUP &&
	    hrs_in_scope(scope, task))
		atomic_dec(&scope->members);
	if (hrs_threads_remove(&scope->threads, task) && !hrs_scope_alive(scope)) {
		WRITE_ONCE(scope->ctx->wakeup.flushing, true);
		hrs_cpu_wake_reader(cpu);
	}
}

void hrs_scope_leave_out(struct hrs_task_scope *scope, unsigned int count)
{
	unsigned long irq;

	if (!count || READ_ONCE(scope->ctx->end_ns) != U64_MAX)
		return;
	raw_spin_lock_irqsave(&scope->threads.lock, irq);
	scope->left_out += count;
	if (READ_ONCE(scope->ctx->start_ns) == U64_MAX)
		scope->left_out_early += count;
	else
		scope->left_out_time_sum += count * hrs_now();
	raw_spin_unlock_irqrestore(&scope->threads.lock, irq);
}

/* The end of a thread that was left out goes unseen, so its time is an upper bound. */
void hrs_scope_add_stats(struct hrs_task_scope *scope, struct hrs_stats *stats)
{
	if (!scope->threads.slots)
		return;
	raw_spin_lock_irq(&scope->threads.lock);
	stats->threads_left_out = scope->left_out;
	stats->left_out_ns =
		max_t(s64, 0,
		      scope->left_out * stats->end_ns - scope->left_out_early * stats->start_ns -
			      scope->left_out_time_sum);
	raw_spin_unlock_irq(&scope->threads.lock);
}
