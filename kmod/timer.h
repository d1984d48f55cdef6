/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_TIMER_H
#define HRS_TIMER_H

#include <linux/hrtimer.h>

#include "percpu.h"
#include "slack.h"

/* Samples the running targets of one CPU. Call these there, with interrupts off. */
struct hrs_timer {
	struct hrs_cpu *cpu;
	bool enabled; /* the CPU is sampling, and running threads are wanted */
	bool samples_idle; /* it goes on without a target, to see softirqs in the idle task */
	bool armed;
	u32 width_ns; /* of the cell for which it is armed */
	u64 cell_ns, instant_ns;
	struct hrtimer hrtimer;
	struct hrs_slack slack;
};

void hrs_timer_init(struct hrs_timer *timer, struct hrs_cpu *cpu);
/* From any CPU, with interrupts on, once nothing can arm it. */
void hrs_timer_cancel(struct hrs_timer *timer);
/* Arms it for the grid's next instant. The run queue may be locked. */
void hrs_timer_arm(struct hrs_timer *timer, u64 now);
void hrs_timer_sample_overdue(struct hrs_timer *timer, bool is_switch, u64 now);

/* When a target leaves, an overdue timer would find the next task, so its sample is taken now. */
static inline void hrs_timer_leave_task(struct hrs_timer *timer, bool is_switch, u64 now)
{
	if (unlikely(timer->instant_ns < now) && timer->cpu->on_target && timer->armed)
		hrs_timer_sample_overdue(timer, is_switch, now);
}

static inline void hrs_timer_set_on_target(struct hrs_timer *timer, bool on_target, u64 now)
{
	if (likely(on_target != timer->cpu->on_target))
		hrs_cpu_flip_on_target(timer->cpu, on_target, now);
	if (!timer->armed && timer->enabled && (on_target || timer->samples_idle))
		hrs_timer_arm(timer, now);
}

#endif
