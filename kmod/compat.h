/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_COMPAT_H
#define HRS_COMPAT_H

/* All that differs between the kernels that we build for. */

#include <linux/hrtimer.h>
#include <linux/sched.h>
#include <linux/version.h>

#if !defined(CONFIG_X86_64) || LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "hrsampler needs x86-64 and Linux 6.1 or later"
#endif
#if !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_MMU_NOTIFIER) || !defined(CONFIG_CGROUPS)
#error "hrsampler needs a kernel built with TRACEPOINTS, MMU_NOTIFIER and CGROUPS"
#endif

/* 6.4 gave vhost's threads the flag that io_uring's now share. */
#ifndef PF_USER_WORKER
#define PF_USER_WORKER 0
#endif

/* 6.13 added hrtimer_setup(), and 6.15 removed hrtimer_init(). */
static inline void hrs_hrtimer_setup(struct hrtimer *timer,
				     enum hrtimer_restart (*function)(struct hrtimer *),
				     enum hrtimer_mode mode)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

#endif
