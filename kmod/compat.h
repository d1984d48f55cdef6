/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_COMPAT_H
#define HRS_COMPAT_H

/* All that differs between the kernels that we build for. Kbuild defines HAVE_*. */

#include <linux/hrtimer.h>
#include <linux/sched.h>
#include <linux/workqueue.h>
#include <trace/events/task.h>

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

/* 6.13 added hrtimer_setup(), and 6.15 removed hrtimer_init(). */
static inline void hrs_hrtimer_setup(struct hrtimer *timer,
				     enum hrtimer_restart (*function)(struct hrtimer *),
				     enum hrtimer_mode mode)
{
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

#endif
