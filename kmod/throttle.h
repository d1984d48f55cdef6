/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_THROTTLE_H
#define HRS_THROTTLE_H

#include <linux/percpu.h>

#include "percpu.h"

/*
 * Each CPU has one throttle for all recordings. When sampling takes more than half of the CPU it sets a
 * floor under every period, so a recording at a low rate does not pay for another's high one.
 */
struct hrs_throttle {
	u32 floor_ns;
	u32 overhead_ns; /* of entering and leaving an interrupt, which no handler can time */
	/* These describe the current window. */
	u64 start_ns, busy_ns, covered_ns;
	u32 shortest_width_ns, shortest_delay_ns;
};

DECLARE_PER_CPU(struct hrs_throttle, hrs_throttle);

#define HRS_THROTTLE_WINDOW_NS (4 * NSEC_PER_MSEC)

void hrs_throttle_close_window(struct hrs_throttle *throttle, u64 now);

/* The width of the cells to use on this CPU: a whole number of periods. */
static inline u32 hrs_throttle_width(const struct hrs_context *ctx)
{
	u32 floor = max(__this_cpu_read(hrs_throttle.floor_ns), READ_ONCE(ctx->min_period_ns));
	u32 period = ctx->config.period_ns;

	return likely(floor <= period) ? period : roundup(floor, period);
}

/* How long after its time a timer's handler began. The least of these is the cost of entry. */
static inline void hrs_throttle_note_delay(u64 delay_ns)
{
	if (delay_ns < __this_cpu_read(hrs_throttle.shortest_delay_ns))
		__this_cpu_write(hrs_throttle.shortest_delay_ns, delay_ns);
}

/* For work that stands for no time of its own. */
static inline void hrs_throttle_add_busy(u64 busy_ns)
{
	__this_cpu_add(hrs_throttle.busy_ns, busy_ns);
}

/* Charges work that took no interrupt of its own. The weight is the time that it stands for. */
static inline void hrs_throttle_charge(struct hrs_cpu *cpu, u64 begin, u64 end, u32 width_ns,
				       u64 weight_ns)
{
	struct hrs_throttle *throttle = this_cpu_ptr(&hrs_throttle);

	throttle->busy_ns += hrs_cpu_add_cost(cpu, begin, end);
	throttle->covered_ns += weight_ns;
	if (unlikely(width_ns < throttle->shortest_width_ns))
		throttle->shortest_width_ns = width_ns;
	if (unlikely(end > throttle->start_ns + HRS_THROTTLE_WINDOW_NS))
		hrs_throttle_close_window(throttle, end);
}

static inline void hrs_throttle_charge_interrupt(struct hrs_cpu *cpu, u64 begin, u64 end,
						 u32 width_ns, u64 weight_ns)
{
	struct hrs_throttle *throttle = this_cpu_ptr(&hrs_throttle);
	u32 overhead_ns = throttle->overhead_ns;

	cpu->count.cost_ns += overhead_ns;
	throttle->busy_ns += overhead_ns;
	hrs_throttle_charge(cpu, begin, end, width_ns, weight_ns);
}

#endif
