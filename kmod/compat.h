/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_COMPAT_H
#define HRS_COMPAT_H

/* All that differs between the kernels that we build for. compat.mk defines HAVE_*. */

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/workqueue.h>
#include <trace/events/task.h>

/* 5.11 added these. */
#ifndef IRQ_WORK_INIT
#define IRQ_WORK_INIT(function) ((struct irq_work){ .func = (function) })
#endif
#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif

/* 5.14 renamed a task's state, and added the next two functions. */
#ifdef HAVE_TASK_STATE
#define hrs_task_state(task) READ_ONCE((task)->__state)
#else
#define hrs_task_state(task) ((unsigned int)READ_ONCE((task)->state))
#endif

#ifndef task_is_running
#define task_is_running(task) (hrs_task_state(task) == TASK_RUNNING)
#endif

static inline struct vm_area_struct *hrs_vma_lookup(struct mm_struct *mm, unsigned long address)
{
#ifdef HAVE_VMA_LOOKUP
	return vma_lookup(mm, address);
#else
	struct vm_area_struct *vma = find_vma(mm, address);

	return vma && vma->vm_start <= address ? vma : NULL;
#endif
}

/* set_active_memcg() for a task, which a module cannot link before 5.14. Returns the one before. */
static inline struct mem_cgroup *hrs_charge_to(struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	swap(current->active_memcg, memcg);
#endif
	return memcg;
}

/* 6.14 always unlinks a uretprobe's entry before it frees it, and keeps a pool of them. */
#ifdef HAVE_RETURN_INSTANCE_POOL
#define HRS_UPROBES_UNLINK_FIRST true
#else
#define HRS_UPROBES_UNLINK_FIRST false
#endif

/* 5.15 gave a state of their own to waits for PREEMPT_RT's spinlocks. */
#ifndef TASK_RTLOCK_WAIT
#define TASK_RTLOCK_WAIT 0
#endif

/*
 * 5.18 passes sched_switch the state in which the task left. Before, it is read from the task, where
 * a waker on another CPU may have replaced it already: that task is as good as runnable.
 */
#ifdef HAVE_SWITCH_PREV_STATE
#define HRS_ADAPT_SWITCH_PROBE(...)
#define HRS_SWITCH_PROBE(probe) probe
#else
static __always_inline unsigned int hrs_state_at_switch(const struct task_struct *task)
{
	unsigned int state = hrs_task_state(task);

	return state == TASK_WAKING ? TASK_RUNNING : state;
}

#define HRS_ADAPT_SWITCH_PROBE(probe)                                                   \
	static void probe##_adapted(void *data, bool preempt, struct task_struct *prev, \
				    struct task_struct *next)                           \
	{                                                                               \
		probe(data, preempt, prev, next, hrs_state_at_switch(prev));            \
	}
#define HRS_SWITCH_PROBE(probe) probe##_adapted
#endif

/* The state that means a suspend or a version 1 cgroup has frozen it. Before 6.1, a flag tells. */
static inline unsigned int hrs_frozen_state(const struct task_struct *task)
{
#ifdef TASK_FROZEN
	return TASK_FROZEN;
#else
	return task->flags & PF_FROZEN ? TASK_UNINTERRUPTIBLE : 0;
#endif
}

/* 6.4 gave vhost's threads the flag that io_uring's now share. */
#ifndef PF_USER_WORKER
#define PF_USER_WORKER 0
#endif

/* 6.17 added a successor to system_unbound_wq, whose use later kernels warn of. */
#ifndef HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

/* 6.18 made task_newtask's flags a u64. To a kernel with CFI, that is another type of function. */
#define HRS_CLONE_FLAGS                                                                       \
	typeof(_Generic(&__traceiter_task_newtask, int (*)(void *, struct task_struct *, u64) \
			: (u64)0, default : 0UL))

#ifdef CONFIG_CFS_BANDWIDTH

#define HRS_DEEPEST_GROUP 32

/* The root group has no quota. */
static __always_inline bool hrs_task_may_have_quota(const struct task_struct *task)
{
	return READ_ONCE(task->se.parent);
}

static inline const void *hrs_task_group(const struct task_struct *task)
{
	return READ_ONCE(task->sched_task_group);
}

/*
 * 6.18 throttles each task on its way to user space. Before, a throttled group is taken off its
 * parent's queue with its tasks still in it. Under the lock of the task's run queue.
 */
static inline bool hrs_task_is_throttled(const struct task_struct *task)
{
#ifdef HAVE_TASK_THROTTLED
	return task->throttled;
#else
	const struct sched_entity *group = READ_ONCE(task->se.parent);

	for (int left = HRS_DEEPEST_GROUP; group && left; left--, group = group->parent) {
		if (!group->on_rq && (task->se.on_rq || group->runnable_weight))
			return true;
	}
	return false;
#endif
}

#else

static inline bool hrs_task_may_have_quota(const struct task_struct *task)
{
	return false;
}

static inline const void *hrs_task_group(const struct task_struct *task)
{
	return NULL;
}

static inline bool hrs_task_is_throttled(const struct task_struct *task)
{
	return false;
}

#endif

/*
 * Before 6.9, a fault outside an interrupt sends a signal to a task that is in an emulated vsyscall,
 * even with page faults off. Returns what it was set to.
 */
static __always_inline bool hrs_set_signal_on_fault(bool wanted)
{
#ifdef HAVE_SIG_ON_UACCESS_ERR
	bool was = current->thread.sig_on_uaccess_err;

	current->thread.sig_on_uaccess_err = wanted;
	return was;
#else
	return false;
#endif
}

/* 6.13 added hrtimer_setup(), and 6.15 removed hrtimer_init(). */
static inline void hrs_hrtimer_setup(struct hrtimer *timer,
				     enum hrtimer_restart (*function)(struct hrtimer *),
				     clockid_t clock, enum hrtimer_mode mode)
{
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, clock, mode);
#else
	hrtimer_init(timer, clock, mode);
	timer->function = function;
#endif
}

/* After 7.0, the queues of timers have a header of their own. */
#ifdef HAVE_HRTIMER_BASES
#include <linux/hrtimer_bases.h>
#endif

#endif
