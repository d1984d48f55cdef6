// SPDX-License-Identifier: GPL-2.0-only
#include "throttle.h"

/* Shares of a CPU, in percent. The aim lies between the two, so that the floor can settle. */
#define RAISE_ABOVE 50
#define AIM 40
#define LOWER_BELOW 30

/* A longer delay is no cost of ours: the CPU had interrupts off, or was not running at all. */
#define LONGEST_ENTRY_NS 10000

DEFINE_PER_CPU(struct hrs_throttle, hrs_throttle);

void hrs_throttle_close_window(struct hrs_throttle *throttle, u64 now)
{
	/* Time in which no target ran must not hide what sampling does to one that runs. */
	u64 load = min_t(
		u64, 100 * throttle->busy_ns / min(now - throttle->start_ns, throttle->covered_ns),
		100);
	u64 floor = throttle->floor_ns;

	if (load > RAISE_ABOVE)
		floor = max_t(u64, floor, throttle->shortest_width_ns) * load / AIM;
	else if (load < LOWER_BELOW)
		floor = floor * load / AIM;
	throttle->floor_ns = min_t(u64, floor, HRS_MAX_PERIOD_NS);

	/* Leaving costs about as much as entering. */
	if (throttle->shortest_delay_ns != U32_MAX)
		throttle->overhead_ns =
			2 * min_t(u32, throttle->shortest_delay_ns, LONGEST_ENTRY_NS);
	throttle->start_ns = now;
	throttle->busy_ns = 0;
	throttle->covered_ns = 0;
	throttle->shortest_width_ns = U32_MAX;
	throttle->shortest_delay_ns = U32_MAX;
}
