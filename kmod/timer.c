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

/* The scheduler keeps interrupts off for less than this, so an older instant fell elsewhere. */
#define LONGEST_SWITCH_NS (50 * NSEC_PER_USEC)

static void aim_at(struct hrs_cpu *cpu, u64 cell, u32 width)
{
	cpu->cell_ns = cell;
	cpu->width_ns = width;
	cpu->instant_ns = hrs_grid_instant(&cpu->rec->grid, cell, width);
}

void hrs_timer_arm(struct hrs_cpu *cpu, u64 now)
{
	u32 width = hrs_guard_width(cpu->rec);
	u64 begin = hrs_quick_now(&cpu->clock);

	lockdep_assert_irqs_disabled();
	aim_at(cpu, hrs_grid_next_cell(&cpu->rec->grid, now, width), width);
	cpu->armed = true;
	hrtimer_start(&cpu->timer, cpu->instant_ns, TIMER_MODE);
	hrs_cpu_add_cost(cpu, begin, hrs_quick_now(&cpu->clock));
}

/* Counted from 0, which is the one that the timer is armed for. */
static u64 nth_instant(const struct hrs_cpu *cpu, u64 number)
{
	return hrs_grid_instant(&cpu->rec->grid, cpu->cell_ns + number * cpu->width_ns,
				cpu->width_ns);
}

static u64 instants_before(const struct hrs_cpu *cpu, u64 time)
{
	u64 cells;

	if (time <= cpu->instant_ns)
		return 0;
	cells = (time - cpu->cell_ns) / cpu->width_ns;
	return cells + (nth_instant(cpu, cells) < time);
}

/* Each target answers for the instants in its own run, so the timer need not be moved. */
void hrs_timer_settle(struct hrs_cpu *cpu, bool is_switch, u64 now)
{
	u64 passed = instants_before(cpu, now), earlier = instants_before(cpu, cpu->switched_in_ns);
	u64 begin, owed_ns = (passed - earlier) * cpu->width_ns;
	u32 weight_ns;

	if (passed <= earlier)
		return;
	begin = hrs_quick_now(&cpu->clock);
	weight_ns = is_switch && now - nth_instant(cpu, passed - 1) <= LONGEST_SWITCH_NS ?
			    cpu->width_ns :
			    0;
	hrs_sample_late(cpu, NULL, now, weight_ns, owed_ns - weight_ns);
	hrs_guard_charge(cpu, begin, hrs_quick_now(&cpu->clock), cpu->width_ns, owed_ns);
}

/* Instants from before the target came on belong to its wait, or to the task before it. */
static noinline void sample_late(struct hrs_cpu *cpu, u64 cells, u64 now)
{
	u64 earlier = instants_before(cpu, cpu->switched_in_ns);

	if (cells > earlier)
		hrs_sample_late(cpu, get_irq_regs(), now, cpu->width_ns,
				(cells - earlier - 1) * cpu->width_ns);
}

/* With waits, going on is cheaper than stopping and starting, if a target was here just now. */
static bool is_back_soon(const struct hrs_cpu *cpu)
{
	return cpu->timed && hrs_records_waits(cpu->rec) &&
	       cpu->switched_in_ns + cpu->width_ns / 4 > cpu->instant_ns;
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct hrs_cpu *cpu = container_of(timer, struct hrs_cpu, timer);
	u64 begin = hrs_quick_clock_set(&cpu->clock), cells = 1, end;

	hrs_guard_note_delay(begin - hrtimer_get_expires(timer));
	/* Whole cells that have gone by are never made up, which would starve the CPU. */
	if (unlikely(begin >= cpu->cell_ns + 2ULL * cpu->width_ns))
		cells = (begin - cpu->cell_ns) / cpu->width_ns;
	if (unlikely(!cpu->on_target)) {
		if (cpu->samples_idle && in_serving_softirq()) {
			cpu->count.idle_work_ns += cpu->width_ns;
			hrs_sample_running(cpu, get_irq_regs(), begin);
		}
	} else if (likely(cells == 1 && cpu->instant_ns >= cpu->switched_in_ns)) {
		hrs_sample_running(cpu, get_irq_regs(), begin);
	} else {
		sample_late(cpu, cells, begin);
	}
	end = hrs_quick_now(&cpu->clock);
	hrs_guard_charge_interrupt(cpu, begin, end, cpu->width_ns, cpu->width_ns);
	if (!cpu->on_target && !cpu->samples_idle && !is_back_soon(cpu)) {
		cpu->armed = false;
		return HRTIMER_NORESTART;
	}
	aim_at(cpu, cpu->cell_ns + cells * cpu->width_ns, hrs_guard_width(cpu->rec));
	hrtimer_set_expires(timer, max(cpu->instant_ns, end + SHORTEST_GAP_NS));
	return HRTIMER_RESTART;
}

void hrs_timer_init(struct hrs_cpu *cpu)
{
	hrs_hrtimer_setup(&cpu->timer, on_timer, TIMER_MODE);
}
