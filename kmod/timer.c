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

/* How long targets have run since the instant, if none came or left between the aim and it. */
static s64 target_time_overdue(const struct hrs_cpu *cpu, u64 now)
{
	return hrs_target_time_at(local64_read(&cpu->target_clock), now) -
	       hrs_target_time_at(cpu->target_clock_at_aim, cpu->instant_ns);
}

/* Targets may come and leave while a timer is late, and only their own time is missed. */
static noinline void count_missed(struct hrs_cpu *cpu, u64 now, u64 cells_gone_by, u32 width)
{
	u64 cells = min_t(u64, cells_gone_by, max(target_time_overdue(cpu, now), 0LL) / width);

	cpu->count.missed += cells;
	cpu->count.missed_ns += cells * width;
}

static noinline void count_missed_before_leaving(struct hrs_cpu *cpu)
{
	u64 now;

	/* With no target here their clock stands still, so the time need not be read yet. */
	if (likely(target_time_overdue(cpu, 0) < cpu->width_ns))
		return;
	now = max(hrs_now(), cpu->instant_ns);
	count_missed(cpu, now, (now - cpu->instant_ns) / cpu->width_ns, cpu->width_ns);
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
			count_missed(cpu, now, missed, width);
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
