// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "targets.h"

#define KNOWN_FLAGS (HRS_TARGET_THREADS | HRS_TARGET_CHILDREN | HRS_TARGET_FROM_EXEC)
/* Tasks are listed oldest first, so one pass finds nearly all; the others are for races. */
#define MAX_PASSES 16

static u32 flags_of(const struct hrs_task_scope *scope, const struct task_struct *task)
{
	int at = hrs_threads_find(&scope->threads, task);

	return at < 0 ? 0 : READ_ONCE(scope->threads.slots[at].flags);
}

/* Returns whether anything was added, and counts what there was no room for. */
static bool add_relatives(struct hrs_task_scope *scope, struct task_struct *root, u32 flags,
			  unsigned int *refused)
{
	struct task_struct *process, *task;
	bool added = false;

	*refused = 0;
	rcu_read_lock();
	for_each_process_thread(process, task) {
		int result;

		if (!same_thread_group(task, root) &&
		    !(flags & flags_of(scope, rcu_dereference(task->real_parent)) &
		      HRS_TARGET_CHILDREN))
			continue;
		result = hrs_threads_add(&scope->threads, task, flags);
		added |= result > 0;
		*refused += result < 0;
	}
	rcu_read_unlock();
	return added;
}

static int add_process(struct hrs_task_scope *scope, struct task_struct *root, u32 flags)
{
	unsigned int refused = 0;
	struct task_struct *task;
	bool alive = false;

	/* A child forked before its parent was in the table is found by the next pass. */
	for (int pass = 0; pass < MAX_PASSES && add_relatives(scope, root, flags, &refused); pass++)
		cond_resched();
	hrs_scope_leave_out(scope, refused);

	rcu_read_lock();
	if (pid_alive(root)) {
		for_each_thread(root, task)
			alive |= !(READ_ONCE(task->flags) & PF_EXITING);
	}
	rcu_read_unlock();
	return alive ? 0 : -ESRCH;
}

static void add_thread(struct hrs_task_scope *scope, struct task_struct *task, u32 flags)
{
	hrs_scope_leave_out(scope, hrs_threads_add(&scope->threads, task, flags) < 0);
}

static void provide_buffers(struct hrs_targets *targets)
{
	const struct hrs_task_scope *scope = &targets->scope;

	hrs_pool_expect(&targets->cpus.pool, scope->threads.slots ?
						     hrs_scope_alive(scope) :
						     max(atomic_read(&scope->members), 0));
}

static int await_exec(struct hrs_targets *targets, struct task_struct *task, u32 flags)
{
	if (READ_ONCE(targets->scope.awaiting_exec))
		return -EBUSY;
	targets->exec_flags = flags;
	/* A full barrier, for the same race with an exit as in hrs_threads_add(). */
	smp_store_mb(targets->scope.awaiting_exec, task);
	if (!(READ_ONCE(task->flags) & PF_EXITING))
		return 0;
	WRITE_ONCE(targets->scope.awaiting_exec, NULL);
	return -ESRCH;
}

int hrs_targets_add(struct hrs_targets *targets, const struct hrs_target *target)
{
	u32 flags = target->flags & ~HRS_TARGET_FROM_EXEC;
	struct task_struct *task;
	int err = 0;

	if (targets->scope.ctx->phase != HRS_CONFIGURED ||
	    targets->scope.ctx->config.scope != HRS_SCOPE_TARGETS)
		return -EBADFD;
	if (target->reserved || target->flags & ~KNOWN_FLAGS || flags == HRS_TARGET_CHILDREN)
		return -EINVAL;
	task = hrs_get_task(targets->scope.ctx, target->id);
	if (!task)
		return -ESRCH;

	if (target->flags & HRS_TARGET_FROM_EXEC)
		err = await_exec(targets, task, flags);
	else if (flags & HRS_TARGET_THREADS)
		err = add_process(&targets->scope, task, flags);
	else if (hrs_threads_add(&targets->scope.threads, task, flags) < 0)
		hrs_scope_leave_out(&targets->scope, 1);
	else if (!hrs_is_target(&targets->scope, task))
		err = -ESRCH;
	put_task_struct(task);
	provide_buffers(targets);
	return err;
}

struct scan {
	unsigned int refused; /* threads that found no room */
	bool any_left;
};

/* Waits need a table entry for every thread in scope. */
static struct scan match_table_to_scope(struct hrs_targets *targets)
{
	struct hrs_task_scope *scope = &targets->scope;
	struct task_struct *process, *task;
	struct scan scan = {};

	if (scope->ctx->config.scope == HRS_SCOPE_TARGETS || !hrs_records_waits(scope->ctx))
		return scan;
	rcu_read_lock();
	for_each_process_thread(process, task) {
		if (hrs_in_scope(scope, task)) {
			scan.refused += hrs_threads_add(&scope->threads, task, 0) < 0;
		} else if (hrs_is_target(scope, task)) {
			hrs_waits_abandon(&targets->cpus.samplers->waits, task);
			scan.any_left = true;
		}
	}
	rcu_read_unlock();
	return scan;
}

static void count_members(struct hrs_targets *targets)
{
	struct task_struct *process, *task;
	int members = 0;

	if (targets->scope.threads.slots || !targets->cpus.pool.is_shared)
		return;
	rcu_read_lock();
	for_each_process_thread(process, task)
		members += hrs_task_state(task) != TASK_DEAD && hrs_in_scope(&targets->scope, task);
	rcu_read_unlock();
	atomic_set(&targets->scope.members, members);
}

void hrs_targets_scan(struct hrs_targets *targets)
{
	hrs_scope_leave_out(&targets->scope, match_table_to_scope(targets).refused);
	count_members(targets);
	provide_buffers(targets);
}

/* A task that joins the cgroup while it runs makes no switch that would arm a timer. */
static void follow_move(struct work_struct *work)
{
	struct hrs_targets *targets = container_of(work, struct hrs_targets, moved);
	bool has_joined = atomic_xchg(&targets->has_joined, false);
	struct scan scan = match_table_to_scope(targets);
	u64 known = READ_ONCE(targets->scope.left_out);

	/* The threads that were left out before have been refused again, and count only once. */
	if (scan.refused > known)
		hrs_scope_leave_out(&targets->scope, scan.refused - known);
	if (has_joined || scan.any_left || !hrs_records_waits(targets->scope.ctx))
		hrs_cpus_refresh(&targets->cpus, !has_joined);
	if (has_joined)
		count_members(targets);
	provide_buffers(targets);
}

/* Without a table, a target that leaves matters only while it runs, until its next switch. */
static bool is_taken_for_target(struct hrs_targets *targets, struct task_struct *task)
{
	if (hrs_records_waits(targets->scope.ctx))
		return hrs_is_target(&targets->scope, task);
	return READ_ONCE(task->on_cpu) &&
	       READ_ONCE(per_cpu_ptr(targets->cpus.samplers, task_cpu(task))->cpu.on_target);
}

/* The probe does not say where a task came from. The move itself went through these threads too. */
static bool may_have_left(struct hrs_targets *targets, struct task_struct *task, bool whole_process)
{
	struct task_struct *thread;

	/* A scan that is under way may be about to add it. */
	if (hrs_records_waits(targets->scope.ctx) &&
	    (READ_ONCE(targets->scope.ctx->phase) == HRS_OPENED || work_busy(&targets->moved)))
		return true;
	if (!whole_process)
		return is_taken_for_target(targets, task);
	for_each_thread(task, thread) {
		if (is_taken_for_target(targets, thread))
			return true;
	}
	return false;
}

/* This runs for every move on the machine. No run queue is locked, so work can be queued. */
void hrs_on_cgroup_attach_task(void *data, struct cgroup *to, const char *path,
			       struct task_struct *task, bool whole_process)
{
	struct hrs_targets *targets = data;
	bool matters;

	if (to->root != &cgrp_dfl_root)
		return;
	rcu_read_lock();
	matters = cgroup_is_descendant(to, rcu_dereference(targets->scope.cgroup));
	if (matters)
		atomic_set(&targets->has_joined, true);
	else
		matters = may_have_left(targets, task, whole_process);
	rcu_read_unlock();
	if (matters)
		queue_work(system_highpri_wq, &targets->moved);
}

/* The probes that may call this run one at a time, and not while it is set up or torn down. */
static void replace_cgroup(struct hrs_targets *targets, struct cgroup *cgroup)
{
	struct cgroup *old = rcu_replace_pointer(targets->scope.cgroup, cgroup, true);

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
void hrs_on_cgroup_mkdir(void *data, struct cgroup *cgroup, const char *path)
{
	struct hrs_targets *targets = data;

	if (cgroup->root != &cgrp_dfl_root || strcmp(path, targets->cgroup_path) != 0)
		return;
	if (cgroup_tryget(cgroup))
		replace_cgroup(targets, cgroup);
}

int hrs_targets_init(struct hrs_targets *targets)
{
	const struct hrs_context *ctx = targets->scope.ctx;
	int err = 0;

	INIT_WORK(&targets->moved, follow_move);
	if (ctx->config.scope == HRS_SCOPE_CGROUP)
		err = take_cgroup(targets, ctx->config.cgroup_fd);
	if (!err && (ctx->config.scope == HRS_SCOPE_TARGETS || hrs_records_waits(ctx)))
		err = hrs_threads_init(&targets->scope.threads,
				       hrs_records_waits(ctx) ? ctx->config.period_ns : 0);
	if (err)
		hrs_targets_deinit(targets);
	return err;
}

void hrs_targets_deinit(struct hrs_targets *targets)
{
	replace_cgroup(targets, NULL);
	kfree(targets->cgroup_path);
	targets->cgroup_path = NULL;
	hrs_threads_deinit(&targets->scope.threads);
	targets->scope = (struct hrs_task_scope){ targets->scope.ctx };
}

void hrs_on_task_newtask(void *data, struct task_struct *child, HRS_CLONE_FLAGS clone_flags)
{
	struct hrs_targets *targets = data;
	struct hrs_task_scope *scope = &targets->scope;
	u32 flags = 0;

	if (scope->ctx->config.scope == HRS_SCOPE_TARGETS) {
		flags = flags_of(scope, current);
		if (!(flags & (same_thread_group(child, current) ? HRS_TARGET_THREADS :
								   HRS_TARGET_CHILDREN)))
			return;
	} else if (!hrs_in_scope(scope, child)) {
		return;
	}
	if (scope->threads.slots)
		add_thread(scope, child, flags);
	else
		atomic_inc(&scope->members);
	provide_buffers(targets);
}

void hrs_on_sched_process_exec(void *data, struct task_struct *task, pid_t old_pid,
			       struct linux_binprm *bprm)
{
	struct hrs_targets *targets = data;
	unsigned long irq;

	/* Pairs with await_exec(), for exec_flags. */
	if (smp_load_acquire(&targets->scope.awaiting_exec) != current)
		return;
	local_irq_save(irq);
	add_thread(&targets->scope, current, targets->exec_flags);
	/* Pairs with hrs_scope_alive(). */
	smp_store_release(&targets->scope.awaiting_exec, NULL);
	hrs_cpu_refresh(&targets->cpus);
	local_irq_restore(irq);
}
