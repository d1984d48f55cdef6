// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "cpus.h"
#include "recording.h"
#include "targets.h"

#define KNOWN_FLAGS (HRS_TARGET_THREADS | HRS_TARGET_CHILDREN | HRS_TARGET_FROM_EXEC)
/* Tasks are listed oldest first, so one pass finds nearly all; the others are for races. */
#define MOST_PASSES 16

bool hrs_in_scope(const struct hrs_recording *rec, struct task_struct *task)
{
	bool inside;

	if (!task->pid)
		return false;
	switch (rec->config.scope) {
	case HRS_SCOPE_USER_THREADS:
		return !(task->flags & PF_KTHREAD);
	case HRS_SCOPE_KERNEL_THREADS:
		return task->flags & PF_KTHREAD;
	case HRS_SCOPE_CGROUP:
		rcu_read_lock();
		inside = task_under_cgroup_hierarchy(task, rcu_dereference(rec->targets.cgroup));
		rcu_read_unlock();
		return inside;
	default:
		return true;
	}
}

bool hrs_is_target(const struct hrs_recording *rec, struct task_struct *task)
{
	if (rec->threads.slots)
		return hrs_threads_find(&rec->threads, task) >= 0;
	return hrs_in_scope(rec, task);
}

u32 hrs_targets_alive(const struct hrs_recording *rec)
{
	/* Pairs with hrs_targets_execed(): a task is counted in one place or the other. */
	bool awaited = smp_load_acquire(&rec->targets.awaiting_exec);

	return READ_ONCE(rec->threads.count) + awaited;
}

static u32 flags_of(const struct hrs_recording *rec, const struct task_struct *task)
{
	int at = hrs_threads_find(&rec->threads, task);

	return at < 0 ? 0 : READ_ONCE(rec->threads.slots[at].flags);
}

/* Returns whether anything was added, and counts what there was no room for. */
static bool add_relatives(struct hrs_recording *rec, struct task_struct *root, u32 flags,
			  unsigned int *refused)
{
	struct task_struct *process, *task;
	bool added = false;

	*refused = 0;
	rcu_read_lock();
	for_each_process_thread(process, task) {
		int result;

		if (!same_thread_group(task, root) &&
		    !(flags & flags_of(rec, rcu_dereference(task->real_parent)) &
		      HRS_TARGET_CHILDREN))
			continue;
		result = hrs_threads_add(rec, task, flags);
		added |= result > 0;
		*refused += result < 0;
	}
	rcu_read_unlock();
	return added;
}

static int add_process(struct hrs_recording *rec, struct task_struct *root, u32 flags)
{
	unsigned int refused = 0;
	struct task_struct *task;
	bool alive = false;

	/* A child forked before its parent was in the table is found by the next pass. */
	for (int pass = 0; pass < MOST_PASSES && add_relatives(rec, root, flags, &refused); pass++)
		cond_resched();
	hrs_threads_leave_out(rec, refused);

	rcu_read_lock();
	if (pid_alive(root)) {
		for_each_thread(root, task)
			alive |= !(READ_ONCE(task->flags) & PF_EXITING);
	}
	rcu_read_unlock();
	return alive ? 0 : -ESRCH;
}

static int await_exec(struct hrs_targets *targets, struct task_struct *task, u32 flags)
{
	if (READ_ONCE(targets->awaiting_exec))
		return -EBUSY;
	targets->exec_flags = flags;
	/* A full barrier, for the same race with an exit as in hrs_threads_add(). */
	smp_store_mb(targets->awaiting_exec, task);
	if (!(READ_ONCE(task->flags) & PF_EXITING))
		return 0;
	WRITE_ONCE(targets->awaiting_exec, NULL);
	return -ESRCH;
}

int hrs_targets_add(struct hrs_recording *rec, const struct hrs_target *target)
{
	u32 flags = target->flags & ~HRS_TARGET_FROM_EXEC;
	struct task_struct *task;
	int err = 0;

	if (rec->phase != HRS_CONFIGURED || rec->config.scope != HRS_SCOPE_TARGETS)
		return -EBADFD;
	if (target->reserved || target->flags & ~KNOWN_FLAGS || flags == HRS_TARGET_CHILDREN)
		return -EINVAL;
	task = hrs_get_task(rec, target->id);
	if (!task)
		return -ESRCH;

	if (target->flags & HRS_TARGET_FROM_EXEC)
		err = await_exec(&rec->targets, task, flags);
	else if (flags & HRS_TARGET_THREADS)
		err = add_process(rec, task, flags);
	else if (hrs_threads_add(rec, task, flags) < 0)
		hrs_threads_leave_out(rec, 1);
	else if (!hrs_is_target(rec, task))
		err = -ESRCH;
	put_task_struct(task);
	return err;
}

/* Waits need a table entry for every thread in scope. Returns how many found no room. */
static unsigned int match_table_to_scope(struct hrs_recording *rec)
{
	struct task_struct *process, *task;
	unsigned int refused = 0;

	if (rec->config.scope == HRS_SCOPE_TARGETS || !hrs_records_waits(rec))
		return 0;
	rcu_read_lock();
	for_each_process_thread(process, task) {
		if (hrs_in_scope(rec, task))
			refused += hrs_threads_add(rec, task, 0) < 0;
		else
			hrs_waits_abandon(rec, task);
	}
	rcu_read_unlock();
	return refused;
}

void hrs_targets_scan(struct hrs_recording *rec)
{
	hrs_threads_leave_out(rec, match_table_to_scope(rec));
}

/* A task that joins the cgroup while it runs makes no switch that would arm a timer. */
static void follow_move(struct work_struct *work)
{
	struct hrs_recording *rec = container_of(work, struct hrs_recording, targets.moved);
	bool has_joined = atomic_xchg(&rec->targets.has_joined, false);
	unsigned int refused = match_table_to_scope(rec);
	u64 known = READ_ONCE(rec->threads.left_out);

	/* Those that were left out before have been refused again. */
	if (refused > known)
		hrs_threads_leave_out(rec, refused - known);
	if (has_joined)
		hrs_cpus_refresh(rec);
	else
		hrs_cpus_refresh_busy(rec);
}

/*
 * The probe does not say where a task came from, and for a whole process it gives the leader.
 * Without a table, a target that leaves matters only while it runs, until its next switch.
 */
static bool may_have_left(struct hrs_recording *rec, const struct cgroup *scope,
			  struct task_struct *task)
{
	if (!hrs_records_waits(rec))
		return !thread_group_empty(task) ||
		       READ_ONCE(per_cpu_ptr(rec->cpus, task_cpu(task))->on_target);
	/* A scan that is under way may be about to add it. */
	if (READ_ONCE(rec->phase) == HRS_OPENED || work_busy(&rec->targets.moved))
		return true;
	/* The leader does not speak for its threads if it has exited, was left out or can be apart. */
	return hrs_is_target(rec, task) || READ_ONCE(task->flags) & PF_EXITING ||
	       READ_ONCE(rec->threads.left_out) || scope->dom_cgrp != scope;
}

/* This runs for every move on the machine. No run queue is locked, so work can be queued. */
void hrs_targets_moved(struct hrs_recording *rec, struct cgroup *to, struct task_struct *task)
{
	struct cgroup *scope;
	bool matters;

	if (to->root != &cgrp_dfl_root)
		return;
	rcu_read_lock();
	scope = rcu_dereference(rec->targets.cgroup);
	matters = cgroup_is_descendant(to, scope);
	if (matters)
		atomic_set(&rec->targets.has_joined, true);
	else
		matters = may_have_left(rec, scope, task);
	rcu_read_unlock();
	if (matters)
		queue_work(system_highpri_wq, &rec->targets.moved);
}

/* The probes that may call this run one at a time, and not while it is set up or torn down. */
static void replace_cgroup(struct hrs_targets *targets, struct cgroup *cgroup)
{
	struct cgroup *old = rcu_replace_pointer(targets->cgroup, cgroup, true);

	/* The kernel frees a cgroup only after a grace period. */
	if (old)
		cgroup_put(old);
}

static int take_cgroup(struct hrs_targets *targets, int fd)
{
	struct cgroup *cgroup = cgroup_get_from_fd(fd);

	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);
	replace_cgroup(targets, cgroup);
	targets->cgroup_path = kzalloc(PATH_MAX, GFP_KERNEL_ACCOUNT);
	if (!targets->cgroup_path)
		return -ENOMEM;
	return cgroup_path(cgroup, targets->cgroup_path, PATH_MAX) < 0 ? -ENAMETOOLONG : 0;
}

/* A service that restarts gets a new cgroup at the old path. No task can be in it yet. */
void hrs_targets_cgroup_made(struct hrs_recording *rec, struct cgroup *cgroup, const char *path)
{
	if (cgroup->root != &cgrp_dfl_root || strcmp(path, rec->targets.cgroup_path) != 0)
		return;
	if (cgroup_tryget(cgroup))
		replace_cgroup(&rec->targets, cgroup);
}

int hrs_targets_init(struct hrs_recording *rec)
{
	struct hrs_targets *targets = &rec->targets;
	int err = 0;

	INIT_WORK(&targets->moved, follow_move);
	if (rec->config.scope == HRS_SCOPE_CGROUP)
		err = take_cgroup(targets, rec->config.cgroup_fd);
	if (!err && (rec->config.scope == HRS_SCOPE_TARGETS || hrs_records_waits(rec)))
		err = hrs_threads_init(&rec->threads, hrs_records_waits(rec));
	if (err)
		hrs_targets_deinit(rec);
	return err;
}

void hrs_targets_cancel_work(struct hrs_recording *rec)
{
	cancel_work_sync(&rec->targets.moved);
}

void hrs_targets_deinit(struct hrs_recording *rec)
{
	replace_cgroup(&rec->targets, NULL);
	kfree(rec->targets.cgroup_path);
	rec->targets.cgroup_path = NULL;
}

void hrs_targets_forked(struct hrs_recording *rec, struct task_struct *child)
{
	u32 flags = 0;

	if (rec->config.scope == HRS_SCOPE_TARGETS) {
		flags = flags_of(rec, current);
		if (!(flags & (same_thread_group(child, current) ? HRS_TARGET_THREADS :
								   HRS_TARGET_CHILDREN)))
			return;
	} else if (!hrs_in_scope(rec, child)) {
		return;
	}
	if (hrs_threads_add(rec, child, flags) < 0)
		hrs_threads_leave_out(rec, 1);
}

void hrs_targets_execed(struct hrs_recording *rec)
{
	unsigned long irq;

	/* Pairs with await_exec(), for exec_flags. */
	if (smp_load_acquire(&rec->targets.awaiting_exec) != current)
		return;
	local_irq_save(irq);
	if (hrs_threads_add(rec, current, rec->targets.exec_flags) < 0)
		hrs_threads_leave_out(rec, 1);
	/* Pairs with hrs_targets_alive(). */
	smp_store_release(&rec->targets.awaiting_exec, NULL);
	hrs_cpu_refresh(rec);
	local_irq_restore(irq);
}

void hrs_targets_died(struct hrs_recording *rec, struct task_struct *task)
{
	if (READ_ONCE(rec->targets.awaiting_exec) == task)
		WRITE_ONCE(rec->targets.awaiting_exec, NULL);
	if (hrs_threads_remove(&rec->threads, task) && !hrs_targets_alive(rec)) {
		WRITE_ONCE(rec->reader.flushing, true);
		hrs_cpu_ring_reader(this_cpu_ptr(rec->cpus));
	}
}
