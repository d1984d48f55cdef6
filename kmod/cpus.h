/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_CPUS_H
#define HRS_CPUS_H

#include "timer.h"
#include "waits.h"

/* All that a recording has on one CPU. */
struct hrs_sampler {
	struct hrs_cpu cpu;
	struct hrs_timer timer;
	struct hrs_waits waits;
};

/* Starts and stops the samplers, as the recording and hotplug demand. */
struct hrs_cpus {
	struct hrs_sampler __percpu *samplers;
	struct hrs_task_scope *scope;
	struct hrs_address_spaces *spaces;
	struct hrs_pool pool; /* from the attaching on */
	struct hlist_node hotplug;
};

int hrs_hotplug_register(void);
void hrs_hotplug_unregister(void);

int hrs_cpus_init(struct hrs_cpus *cpus, struct hrs_task_scope *scope,
		  struct hrs_address_spaces *spaces);
int hrs_cpus_attach(struct hrs_cpus *cpus);
/* Call it in any phase but HRS_STARTED. No timer, tasklet or wait's irq_work is left afterwards. */
void hrs_cpus_detach(struct hrs_cpus *cpus);
void hrs_cpus_free_buffers(struct hrs_cpus *cpus);

/* Makes this CPU act on the recording's phase, and on whether its current task is a target. */
void hrs_cpu_refresh(void *hrs_cpus);
/* Does that on every CPU, or only on those that are running a target. */
void hrs_cpus_refresh(struct hrs_cpus *cpus, bool only_busy);

/*
 * A switch can take the fast path if it need only store times: no instant has passed, no wait is
 * held, no timer must be started, and current_thread and on_target agree. The clock's deadline says
 * until when that holds, so whatever ends it sooner drops the deadline.
 */
static inline void hrs_allow_fast_switches(struct hrs_sampler *sampler)
{
	const struct hrs_timer *timer = &sampler->timer;
	const struct hrs_waits *waits = &sampler->waits;

	if (!sampler->cpu.sampling || timer->armed != timer->enabled || waits->is_holding ||
	    waits->needs_slow_path)
		return hrs_quick_drop_deadline(&sampler->cpu.clock);
	/* The timer's instant can differ from the waits' once the throttle has lengthened the period. */
	hrs_quick_set_deadline(&sampler->cpu.clock, timer->armed ?
							    min(waits->due_ns, timer->instant_ns) :
							    waits->due_ns);
}

#endif
