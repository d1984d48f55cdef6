// SPDX-License-Identifier: GPL-2.0-only
/*
 * QEMU's icount stops at one instruction a nanosecond. A guest gets a faster CPU by being told that
 * its TSC is that much faster (tsc_early_khz), which slows all of its clocks. Only the APIC's timer
 * is measured against something else, and this brings it into line.
 */
#include <linux/clockchips.h>
#include <linux/module.h>

static unsigned int factor = 1;
module_param(factor, uint, 0);
MODULE_PARM_DESC(factor, "Instructions in a nanosecond, 8 at most");

static unsigned long lapic_events;
module_param(lapic_events, ulong, 0);
MODULE_PARM_DESC(lapic_events, "That symbol's value in System.map, as it is not exported");

static void slow_timer(void *unused)
{
	struct clock_event_device __percpu *timers = (__force void __percpu *)lapic_events;
	struct clock_event_device *timer = this_cpu_ptr(timers);

	if (WARN_ON(strcmp(timer->name, "lapic") || timer->mult > U32_MAX / factor))
		return;
	timer->mult *= factor;
	timer->max_delta_ns /= factor;
}

static int __init clock_scaling_init(void)
{
	on_each_cpu(slow_timer, NULL, true);
	return 0;
}

module_init(clock_scaling_init);
MODULE_DESCRIPTION("Slows an icount guest's timer to match its clock");
MODULE_LICENSE("GPL");
