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
 * from the latest true reading. That is at most 1 ms old, so even while NTP slews the clock
 * the two differ by no more than 500 ns.
 */
struct hrs_quick_clock {
	u64 cycles, ns;
	u64 valid_cycles; /* 0 where cycles can't be trusted */
	u64 ns_per_cycle; /* times 2^32 */
	u64 deadline_cycles; /* at most valid_cycles; 0 when there is no deadline */
};

#define HRS_QUICK_CLOCK_VALID_US 1000

u64 hrs_quick_clock_set(struct hrs_quick_clock *clock);

static __always_inline bool hrs_quick_within(const struct hrs_quick_clock *clock, u64 cycles,
					     u64 *now)
{
	u64 since = hrs_arch_cycles() - clock->cycles;

	if (unlikely(since >= cycles))
		return false;
	*now = clock->ns + (since * clock->ns_per_cycle >> 32);
	return true;
}

/* False if the clock must be set first. */
static __always_inline bool hrs_quick_try(const struct hrs_quick_clock *clock, u64 *now)
{
	return hrs_quick_within(clock, clock->valid_cycles, now);
}

/* The same, but false too if the deadline has passed or there is none. It costs no more. */
static __always_inline bool hrs_quick_try_by_deadline(const struct hrs_quick_clock *clock, u64 *now)
{
	return hrs_quick_within(clock, clock->deadline_cycles, now);
}

/* It may pass early, but never late. Setting the clock drops it. */
static inline void hrs_quick_set_deadline(struct hrs_quick_clock *clock, u64 deadline_ns)
{
	u64 valid_ns = HRS_QUICK_CLOCK_VALID_US * NSEC_PER_USEC;
	u64 left_ns = clamp_t(s64, deadline_ns - clock->ns, 0, valid_ns);

	clock->deadline_cycles = left_ns * clock->valid_cycles / valid_ns;
}

static inline void hrs_quick_drop_deadline(struct hrs_quick_clock *clock)
{
	clock->deadline_cycles = 0;
}

static __always_inline u64 hrs_quick_now(struct hrs_quick_clock *clock)
{
	u64 now;

	return hrs_quick_try(clock, &now) ? now : hrs_quick_clock_set(clock);
}

#endif
