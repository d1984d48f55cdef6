/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_CLOCK_H
#define HRS_CLOCK_H

#include <linux/ktime.h>

#include "arch.h"

/* The clock of perf's records, and safe under any lock. */
static inline u64 hrs_now(void)
{
	return ktime_get_mono_fast_ns();
}

/*
 * The same clock at a quarter of the price, for one CPU with interrupts off: it counts cycles
 * from the latest true reading. That is at most 200 us old, so even while NTP slews the clock
 * the two differ by no more than 100 ns.
 */
struct hrs_quick_clock {
	u64 cycles, ns;
	u64 valid_cycles; /* 0 where cycles can't be trusted */
	u64 ns_per_cycle; /* times 2^32 */
};

#define HRS_QUICK_CLOCK_VALID_US 200

u64 hrs_quick_clock_set(struct hrs_quick_clock *clock);

static __always_inline u64 hrs_quick_now(struct hrs_quick_clock *clock)
{
	u64 since = hrs_arch_cycles() - clock->cycles;

	if (unlikely(since >= clock->valid_cycles))
		return hrs_quick_clock_set(clock);
	return clock->ns + (since * clock->ns_per_cycle >> 32);
}

#endif
