/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_SECOND_WALK_H
#define HRS_SECOND_WALK_H

#include "percpu.h"

/* Call these outside a hard interrupt, with interrupts and preemption off. They let interrupts in. */

/* For the tasklet. It commits the sample that an interrupt has left open, if that is still there. */
void hrs_second_walk_of_current(struct hrs_cpu *cpu);
/*
 * For the sweep's sample, which stays uncommitted. False if it has been dropped, and the buffers may
 * be gone. *begin is the time from which the work has yet to be charged.
 */
bool hrs_second_walk_of_sleeper(struct hrs_cpu *cpu, struct hrs_sample *sample,
				struct task_struct *task, u64 sp, u64 *begin);

#endif
