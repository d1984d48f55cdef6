// SPDX-License-Identifier: GPL-2.0-only
#include "guard.h"

/* Shares of a CPU, in percent. The aim lies between the two, so that the floor can settle. */
#define RAISE_ABOVE 50
#define AIM 40
#define LOWER_BELOW 30

/* A longer delay is no cost of ours: the CPU had interrupts off, or was not running at all. */
#define LONGEST_ENTRY_NS 10000

DEFINE_PER_CPU(struct hrs_guard, hrs_guard);

void hrs_guard_close_window(struct hrs_guard *guard, u64 now)
{
	/* Time in which no target ran must not hide what sampling does to one that runs. */
	u64 load = min_t(u64, 100 * guard->busy_ns / min(now - guard->start_ns, guard->covered_ns),
			 100);
	u64 floor = guard->floor_ns;

	if (load > RAISE_ABOVE)
		floor = max_t(u64, floor, guard->shortest_width_ns) * load / AIM;
	else if (load < LOWER_BELOW)
		floor = floor * load / AIM;
	guard->floor_ns = min_t(u64, floor, HRS_MAX_PERIOD_NS);

	/* Leaving costs about as much as entering. */
	if (guard->shortest_delay_ns != U32_MAX)
		guard->overhead_ns = 2 * min_t(u32, guard->shortest_delay_ns, LONGEST_ENTRY_NS);
	guard->start_ns = now;
	guard->busy_ns = 0;
	guard->covered_ns = 0;
	guard->shortest_width_ns = U32_MAX;
	guard->shortest_delay_ns = U32_MAX;
}
