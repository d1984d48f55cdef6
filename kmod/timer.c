// SPDX-License-Identifier: GPL-2.0-only
#include <asm/irq_regs.h>

#include "compat.h"
#include "guard.h"
#include "sample.h"
#include "timer.h"

/* Hard, or PREEMPT_RT would run it in a thread, where the interrupted registers are gone. */
#define TIMER_MODE HRTIMER_MODE_ABS_PINNED_HARD

/*
 * A timer that is due again before its interrupt has returned is run again at once, and after
 * three such rounds the kernel holds back every timer of the CPU.
 */
#define SHORTEST_GAP_NS 1000

static void aim_at(struct hrs_cpu *cpu, u64 cell, u32 width)
{
	cpu->cell_ns = cell;
	cpu->width_ns = width;
	cpu->instant_ns = hrs_grid_instant(&cpu->rec->grid, cell, width);
	cpu->target_clock_at_aim = local64_read(&cpu->target_clock);
}

void hrs_timer_arm(struct hrs_cpu *cpu, u64 now)
{
	u32 width = hrs_guard_width(cpu->rec);

	lockdep_assert_irqs_disabled();
	aim_at(cpu, hrs_grid_next_cell(&cpu->rec->grid, now, width), width);
	cpu->armed = true;
	hrtimer_start(&cpu->timer, cpu->instant_ns, TIMER_MODE);
}

static void count_missed(struct hrs_cpu *cpu, u64 cells, u32 width)
{
	cpu->count.missed += cells;
	cpu->count.missed_ns += cells * width;
}

/* The timer was late, and the target for which it was set has left meanwhile. */
static noinline void count_missed_before_leaving(struct hrs_cpu *cpu)
{
	u64 at_instant = cpu->target_clock_at_aim + 2 * cpu->instant_ns;
	s64 overdue_ns = (s64)(local64_read(&cpu->target_clock) - at_instant) / 2;

	if (cpu->target_clock_at_aim & 1 && overdue_ns >= cpu->width_ns)
		count_missed(cpu, overdue_ns / cpu->width_ns, cpu->width_ns);
}

/* Whole cells that have gone by are counted and never made up: that would starve the CPU. */
static void advance(struct hrs_cpu *cpu, u64 now)
{
	u32 width = hrs_guard_width(cpu->rec);
	u64 cell = cpu->cell_ns + cpu->width_ns;

	if (unlikely(now >= cell + width)) {
		u64 missed = (now - cell) / width;

		cell += missed * width;
		if (cpu->on_target)
			count_missed(cpu, missed, width);
	}
	aim_at(cpu, cell, width);
	hrtimer_set_expires(&cpu->timer, max(cpu->instant_ns, now + SHORTEST_GAP_NS));
}

/* Going on is cheaper than stopping and starting, if a target was here just now. */
static bool is_back_soon(const struct hrs_cpu *cpu)
{
	return cpu->timed && cpu->switched_in_ns + cpu->width_ns / 4 > cpu->instant_ns;
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct hrs_cpu *cpu = container_of(timer, struct hrs_cpu, timer);
	u64 begin, end;

	if (!cpu->on_target) {
		count_missed_before_leaving(cpu);
		if (!cpu->samples_idle && !is_back_soon(cpu)) {
			cpu->armed = false;
			hrs_quick_drop_deadline(&cpu->clock);
			return HRTIMER_NORESTART;
		}
	}

	begin = hrs_quick_clock_set(&cpu->clock);
	if (likely(cpu->on_target)) {
		hrs_guard_note_delay(begin - hrtimer_get_expires(timer));
		/* An instant from before the thread came on is counted in its wait. */
		if (likely(cpu->instant_ns >= cpu->switched_in_ns))
			hrs_sample_running(cpu, get_irq_regs(), begin);
	} else if (cpu->samples_idle && in_serving_softirq()) {
		cpu->count.idle_work_ns += cpu->width_ns;
		hrs_sample_running(cpu, get_irq_regs(), begin);
	}
	end = hrs_quick_now(&cpu->clock);
	hrs_guard_charge(cpu, begin, end, cpu->width_ns, cpu->width_ns);
	advance(cpu, end);
	return HRTIMER_RESTART;
}

void hrs_timer_init(struct hrs_cpu *cpu)
{
	hrs_hrtimer_setup(&cpu->timer, on_timer, TIMER_MODE);
}
