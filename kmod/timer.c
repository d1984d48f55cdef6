// SPDX-License-Identifier: GPL-2.0-only
#include <asm/irq_regs.h>

#include "compat.h"
#include "sample.h"
#include "throttle.h"
#include "timer.h"

/* Hard, or PREEMPT_RT would run it in a thread, where the interrupted registers are gone. */
#define TIMER_MODE HRTIMER_MODE_ABS_PINNED_HARD

/*
 * A timer that is due again before its interrupt has returned is run again at once, and after
 * three such rounds the kernel holds back every timer of the CPU.
 */
#define SHORTEST_GAP_NS 1000

/* The scheduler keeps interrupts off for less than this, so an older instant fell elsewhere. */
#define LONGEST_SWITCH_NS (50 * NSEC_PER_USEC)

/* From a timer's time to its handler. */
#define USUAL_DELAY_NS 2000

/* A few of these make up a second walk. */
#define PUT_OFF_NS (100 * NSEC_PER_USEC)

static void aim_at(struct hrs_timer *timer, u64 cell, u32 width)
{
	timer->cell_ns = cell;
	timer->width_ns = width;
	timer->instant_ns = hrs_grid_instant(&timer->cpu->ctx->grid, cell, width);
}

void hrs_timer_arm(struct hrs_timer *timer, u64 now)
{
	u32 width = hrs_throttle_width(timer->cpu->ctx);
	u64 begin = hrs_quick_now(&timer->cpu->clock);

	lockdep_assert_irqs_disabled();
	aim_at(timer, hrs_grid_next_cell(&timer->cpu->ctx->grid, now, width), width);
	timer->armed = true;
	hrtimer_start(&timer->hrtimer, timer->instant_ns, TIMER_MODE);
	hrs_cpu_add_cost(timer->cpu, begin, hrs_quick_now(&timer->cpu->clock));
}

/* Instant number 0 is the one that the timer is armed for. */
static u64 nth_instant(const struct hrs_timer *timer, u64 number)
{
	return hrs_grid_instant(&timer->cpu->ctx->grid, timer->cell_ns + number * timer->width_ns,
				timer->width_ns);
}

static u64 instants_before(const struct hrs_timer *timer, u64 time)
{
	u64 cells;

	if (time <= timer->instant_ns)
		return 0;
	cells = (time - timer->cell_ns) / timer->width_ns;
	return cells + (nth_instant(timer, cells) < time);
}

/* Each target answers for the instants in its own run, so the timer need not be moved. */
void hrs_timer_sample_overdue(struct hrs_timer *timer, bool is_switch, u64 now)
{
	u64 passed = instants_before(timer, now),
	    earlier = instants_before(timer, timer->cpu->switched_in_ns);
	u64 begin, owed_ns = (passed - earlier) * timer->width_ns;
	u32 weight_ns;

	if (passed <= earlier)
		return;
	begin = hrs_quick_now(&timer->cpu->clock);
	weight_ns = is_switch && now - nth_instant(timer, passed - 1) <= LONGEST_SWITCH_NS ?
			    timer->width_ns :
			    0;
	hrs_sample_late(timer->cpu, NULL, now, timer->width_ns, weight_ns, owed_ns - weight_ns);
	hrs_throttle_charge(timer->cpu, begin, hrs_quick_now(&timer->cpu->clock), timer->width_ns,
			    owed_ns);
}

/* Instants from before the target came on belong to its wait, or to the task before it. */
static noinline void sample_late(struct hrs_timer *timer, u64 cells, u64 now)
{
	u64 earlier = instants_before(timer, timer->cpu->switched_in_ns);

	if (cells > earlier)
		hrs_sample_late(timer->cpu, get_irq_regs(), now, timer->width_ns, timer->width_ns,
				(cells - earlier - 1) * timer->width_ns);
}

/* With waits, going on is cheaper than stopping and starting, if a target was here just now. */
static bool is_back_soon(const struct hrs_timer *timer)
{
	return timer->enabled && hrs_records_waits(timer->cpu->ctx) &&
	       timer->cpu->switched_in_ns + timer->width_ns / 4 > timer->instant_ns;
}

/* The quick clock is believed if it reads just after the timer's own time. Otherwise it is set. */
static __always_inline u64 time_of_interrupt(struct hrs_quick_clock *clock, u64 expires)
{
	u64 now;

	hrs_quick_drop_deadline(clock);
	if (likely(hrs_quick_within(clock, clock->valid_cycles, &now) &&
		   now - expires < USUAL_DELAY_NS))
		return now;
	return hrs_quick_clock_set(clock);
}

/* A sample would end the second walk. It is taken late, much as if interrupts had been off. */
static noinline enum hrtimer_restart put_off(struct hrs_timer *timer, u64 begin)
{
	u64 end;

	hrs_slack_keep(&timer->slack, &timer->hrtimer, begin);
	end = hrs_quick_now(&timer->cpu->clock);
	hrs_cpu_add_cost(timer->cpu, begin, end);
	hrtimer_set_expires(&timer->hrtimer, end + PUT_OFF_NS);
	return HRTIMER_RESTART;
}

static enum hrtimer_restart on_timer(struct hrtimer *hrtimer)
{
	struct hrs_timer *timer = container_of(hrtimer, struct hrs_timer, hrtimer);
	struct hrs_cpu *cpu = timer->cpu;
	u32 width = timer->width_ns;
	u64 expires = hrtimer_get_expires(hrtimer), cells = 1, end;
	u64 begin = time_of_interrupt(&cpu->clock, expires);

	/* With softirqs off, the tasklet runs as soon as they are back on. */
	if (unlikely(cpu->open.sample) && (cpu->open.is_being_walked || softirq_count()))
		return put_off(timer, begin);
	hrs_throttle_note_delay(begin - expires);
	/* Whole cells that have gone by are never made up, which would starve the CPU. */
	if (unlikely(begin >= timer->cell_ns + 2ULL * width))
		cells = (begin - timer->cell_ns) / width;
	if (unlikely(!cpu->on_target)) {
		if (timer->samples_idle && in_serving_softirq()) {
			cpu->count.cpu_ns += width;
			hrs_sample_on_time(cpu, begin, width);
		}
		hrs_cpu_give_back_buffers(cpu);
	} else if (likely(cells == 1 && timer->instant_ns >= cpu->switched_in_ns)) {
		hrs_sample_on_time(cpu, begin, width);
	} else {
		sample_late(timer, cells, begin);
	}
	hrs_slack_keep(&timer->slack, hrtimer, begin);
	end = hrs_quick_now(&cpu->clock);
	hrs_throttle_charge_interrupt(cpu, begin, end, width, width);
	if (!cpu->on_target && !timer->samples_idle && !is_back_soon(timer)) {
		timer->armed = false;
		return HRTIMER_NORESTART;
	}
	aim_at(timer, timer->cell_ns + cells * width, hrs_throttle_width(cpu->ctx));
	hrtimer_set_expires(hrtimer, max(timer->instant_ns, end + SHORTEST_GAP_NS));
	return HRTIMER_RESTART;
}

void hrs_timer_init(struct hrs_timer *timer, struct hrs_cpu *cpu)
{
	timer->cpu = cpu;
	hrs_hrtimer_setup(&timer->hrtimer, on_timer, CLOCK_MONOTONIC, TIMER_MODE);
	hrs_slack_init(&timer->slack);
}

void hrs_timer_cancel(struct hrs_timer *timer)
{
	hrtimer_cancel(&timer->hrtimer);
	hrs_slack_cancel(&timer->slack);
	timer->armed = false;
}
