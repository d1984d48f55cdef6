/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_SWITCHES_H
#define HRS_SWITCHES_H

#include <linux/sched.h>

/* The probes of a recording that includes waits. */
void hrs_switches_on_switch(void *recording, bool preempt, struct task_struct *prev,
			    struct task_struct *next, unsigned int prev_state);
void hrs_switches_on_waking(void *recording, struct task_struct *task);
void hrs_switches_on_queued(void *recording, struct task_struct *task);

#endif
