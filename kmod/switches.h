/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_SWITCHES_H
#define HRS_SWITCHES_H

#include <linux/sched.h>

/* The scheduler's probes. Their data is a struct hrs_targets. */
typedef void hrs_switch_probe(void *data, bool preempt, struct task_struct *prev,
			      struct task_struct *next, unsigned int prev_state);
/* For a recording of running threads alone: with a table of targets, and without. */
hrs_switch_probe hrs_on_switch_by_table, hrs_on_switch_by_scope;
/* For a recording with waits. */
hrs_switch_probe hrs_on_switch_with_waits;
void hrs_on_waking(void *data, struct task_struct *task);
void hrs_on_queued(void *data, struct task_struct *task);

#endif
