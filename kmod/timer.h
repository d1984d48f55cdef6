/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_TIMER_H
#define HRS_TIMER_H

#include <linux/types.h>

struct hrs_cpu;

void hrs_timer_init(struct hrs_cpu *cpu);
/* For the grid's next instant. On that CPU, with interrupts off; the run queue may be locked. */
void hrs_timer_arm(struct hrs_cpu *cpu, u64 now);
/*
 * For a target that is leaving while the timer is overdue, and would find the next task: takes its
 * sample now. Only at a switch can that be the stack of its instant. Likewise on that CPU.
 */
void hrs_timer_settle(struct hrs_cpu *cpu, bool is_switch, u64 now);

#endif
