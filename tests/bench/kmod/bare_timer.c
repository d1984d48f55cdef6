// SPDX-License-Identifier: GPL-2.0-only
/* An hrtimer that only counts: the floor under the cost of any sampler. */
#include <linux/hrtimer.h>
#include <linux/module.h>

static unsigned int hz = 10000;
module_param(hz, uint, 0444);

static unsigned long fired;
module_param(fired, ulong, 0444);

static struct hrtimer timer;
static ktime_t period;

static enum hrtimer_restart fire(struct hrtimer *self)
{
	fired++;
	hrtimer_forward_now(self, period);
	return HRTIMER_RESTART;
}

static int __init bare_timer_init(void)
{
	if (!hz || hz > 100000)
		return -EINVAL;
	period = ns_to_ktime(NSEC_PER_SEC / hz);
	hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer.function = fire;
	hrtimer_start(&timer, period, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static void __exit bare_timer_exit(void)
{
	hrtimer_cancel(&timer);
}

module_init(bare_timer_init);
module_exit(bare_timer_exit);
MODULE_DESCRIPTION("An hrtimer that does nothing, for benchmarks");
MODULE_LICENSE("GPL");
