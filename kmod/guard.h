/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_GUARD_H
#define HRS_GUARD_H

#include <linux/percpu.h>

#include "cpus.h"

/*
 * One guard a CPU, over all recordings. When sampling takes more than half of the CPU it sets a
 * floor under every period, so a recording at a low rate does not pay for another's high one.
 */
struct hrs_guard {
	u32 floor_ns;
	u32 overhead_ns; /* of entering and leaving an interrupt, which no handler can time */
	/* Of the current window. */
	u64 start_ns, busy_ns, covered_ns;
	u32 shortest_width_ns, shortest_delay_ns;
};

DECLARE_PER_CPU(struct hrs_guard, hrs_guard);

#define HRS_GUARD_WINDOW_NS (4 * NSEC_PER_MSEC)

void hrs_guard_close_window(struct hrs_guard *guard, u64 now);

/* The width of the cells to use on this CPU: a whole number of periods. */
static inline u32 hrs_guard_width(const struct hrs_recording *rec)
{
	u32 floor = max(__this_cpu_read(hrs_guard.floor_ns), READ_ONCE(rec->stretch_ns));
	u32 period = rec->config.period_ns;

	return likely(floor <= period) ? period : roundup(floor, period);
}

/* How long after its time a timer's handler began. The least of these is the cost of entry. */
static inline void hrs_guard_note_delay(u64 delay_ns)
{
	if (delay_ns < __this_cpu_read(hrs_guard.shortest_delay_ns))
		__this_cpu_write(hrs_guard.shortest_delay_ns, delay_ns);
}

/* For work that took no interrupt of its own. The weight is the time that it stands for. */
static inline void hrs_guard_charge(struct hrs_cpu *cpu, u64 begin, u64 end, u32 width_ns,
				    u64 weight_ns)
{
	struct hrs_guard *guard = this_cpu_ptr(&hrs_guard);

	guard->busy_ns += hrs_cpu_add_cost(cpu, begin, end);
	guard->covered_ns += weight_ns;
	if (unlikely(width_ns < guard->shortest_width_ns))
		guard->shortest_width_ns = width_ns;
	if (unlikely(end > guard->start_ns + HRS_GUARD_WINDOW_NS))
		hrs_guard_close_window(guard, end);
}

static inline void hrs_guard_charge_interrupt(struct hrs_cpu *cpu, u64 begin, u64 end, u32 width_ns,
					      u64 weight_ns)
{
	struct hrs_guard *guard = this_cpu_ptr(&hrs_guard);

	cpu->count.cost_ns += guard->overhead_ns;
	guard->busy_ns += guard->overhead_ns;
	hrs_guard_charge(cpu, begin, end, width_ns, weight_ns);
}

#endif
