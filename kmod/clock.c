// SPDX-License-Identifier: GPL-2.0-only
#include "clock.h"

u64 hrs_quick_clock_set(struct hrs_quick_clock *clock)
{
	/* The kernel may find the counter unstable at any time. */
	u64 khz = hrs_arch_cycles_khz();

	clock->valid_cycles = khz * HRS_QUICK_CLOCK_VALID_US / USEC_PER_MSEC;
	hrs_quick_drop_deadline(clock);
	if (khz)
		clock->ns_per_cycle = ((u64)NSEC_PER_MSEC << 32) / khz;
	clock->ns = hrs_now();
	clock->cycles = hrs_arch_cycles();
	return clock->ns;
}
