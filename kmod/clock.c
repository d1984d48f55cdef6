// SPDX-License-Identifier: GPL-2.0-only
#include "clock.h"

/* adjtimex() can change the clock's rate by a tenth. More than this is a disturbed reading. */
#define LARGEST_SLEW_SHIFT 3
/* A reading that takes over 1 us, this part of the time for which it is valid, is repeated. */
#define LONGEST_READING_SHIFT 12

static void measure_rate(struct hrs_quick_clock *clock)
{
	u64 ns = clock->ns - clock->measured_ns, cycles = clock->cycles - clock->measured_cycles;
	/* The kernel may find the counter unstable at any time. */
	u64 khz = hrs_arch_cycles_khz(), nominal, slew;

	clock->measured_ns = clock->ns;
	clock->measured_cycles = clock->cycles;
	clock->valid_cycles = 0;
	if (!khz || !cycles || ns > NSEC_PER_SEC)
		return;
	nominal = ((u64)NSEC_PER_MSEC << 32) / khz;
	slew = nominal >> LARGEST_SLEW_SHIFT;
	clock->ns_per_cycle = clamp((ns << 32) / cycles, nominal - slew, nominal + slew);
	clock->valid_cycles = (HRS_QUICK_CLOCK_VALID_NS << 32) / clock->ns_per_cycle;
}

u64 hrs_quick_clock_set(struct hrs_quick_clock *clock)
{
	u64 before = hrs_arch_cycles();

	hrs_quick_drop_deadline(clock);
	clock->ns = hrs_now();
	clock->cycles = hrs_arch_cycles();
	/* A hypervisor may have taken the CPU between the two. */
	if (unlikely(clock->cycles - before > clock->valid_cycles >> LONGEST_READING_SHIFT)) {
		clock->ns = hrs_now();
		clock->cycles = hrs_arch_cycles();
	}
	if (clock->ns - clock->measured_ns >= HRS_QUICK_CLOCK_VALID_NS)
		measure_rate(clock);
	return clock->ns;
}

u32 hrs_clock_cost_ns(void)
{
	const int readings = 16;
	u64 least = U32_MAX;

	/* The least of several, since any one may be interrupted. */
	for (int round = 0; round < 8; round++) {
		u64 begin = hrs_now(), end = begin;

		for (int i = 0; i < readings; i++)
			end = hrs_now();
		least = min(least, end - begin);
	}
	return least / readings;
}
