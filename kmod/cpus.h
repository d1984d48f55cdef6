/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_CPUS_H
#define HRS_CPUS_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <asm/local64.h>

#include "kernel_stack.h"
#include "losses.h"
#include "quota.h"
#include "recording.h"
#include "ring.h"
#include "timer.h"
#include "waits.h"
#include "walk.h"

/* Made when a CPU is first online, and kept to the end, so that memory follows online CPUs. */
struct hrs_buffers {
	struct hrs_rule_cache rules;
	struct hrs_kernel_steps kernel_steps;
	struct hrs_ring ring;
	struct hrs_held_wait held_wait;
	u64 seen_codes[HRS_SEEN_CODES];
};

struct hrs_counters {
	u64 cost_ns, longest_ns, idle_work_ns;
	u64 samples, lost, lost_ns, missed, missed_ns, stretched, hidden, hidden_ns;
	u64 switches; /* to or from a target */
};

/* A recording's state on one CPU. Only that CPU changes it, with interrupts off. */
struct hrs_cpu {
	struct hrs_recording *rec;
	struct hrs_buffers *buffers;
	unsigned int number;
	bool online;
	bool sampling; /* online, chosen, and between the start and the stop */
	bool timed; /* the same, and running threads are wanted */
	bool samples_idle; /* the timer goes on without a target, to see softirqs in the idle task */
	bool on_target; /* sampling, and the current task is a target */
	bool armed;
	bool holds_wait; /* in buffers->held_wait */

	/*
	 * Twice the targets' time here. While one runs, the time at which it came on is taken off
	 * and bit 0 is set, so that another CPU gets a true total from a single load.
	 */
	local64_t target_clock;
	struct hrs_quick_clock clock;
	/* For waits: the current task's state or NULL, if that is known without a search. */
	struct hrs_thread *current_thread;
	bool must_search;
	bool switch_needs_care; /* with must_search, and for one switch after a refresh */
	u64 switched_in_ns; /* of the latest target */
	u64 cost_at_switch_ns; /* the count then, if a wait was held */

	u64 cell_ns, instant_ns; /* for which the timer is armed */
	u32 width_ns; /* of that cell */
	u64 due_ns; /* the next instant, as waits that begin here see it */
	u64 departure; /* for those waits; see struct hrs_thread */

	struct hrs_counters count;
	struct hrtimer timer;
	struct irq_work wait_work;
	struct hrs_quota quota; /* whoever holds this CPU's run queue changes it */
	struct hrs_losses losses;
};

int hrs_hotplug_register(void);
void hrs_hotplug_unregister(void);

int hrs_cpus_init(struct hrs_recording *rec);
void hrs_cpus_deinit(struct hrs_recording *rec);
int hrs_cpus_attach(struct hrs_recording *rec);
/* In any phase but HRS_STARTED. No timer or wait's irq_work is left afterwards. */
void hrs_cpus_detach(struct hrs_recording *rec);
void hrs_cpus_free_buffers(struct hrs_recording *rec);

/* Makes every CPU act on the recording's phase and on whether its current task is a target. */
void hrs_cpus_refresh(struct hrs_recording *rec);
/* The same for those that are running a target. */
void hrs_cpus_refresh_busy(struct hrs_recording *rec);
/* The same for this CPU alone. */
void hrs_cpu_refresh(void *recording);
void hrs_cpus_add_stats(struct hrs_recording *rec, struct hrs_stats *stats);

/* For use from another CPU. */
static inline struct hrs_buffers *hrs_cpu_buffers(const struct hrs_cpu *cpu)
{
	/* Pairs with cpu_comes_online(). */
	return smp_load_acquire(&cpu->buffers);
}

/* Returns the time between the two. */
static inline u64 hrs_cpu_add_cost(struct hrs_cpu *cpu, u64 begin, u64 end)
{
	/* The fast clock can step back by a little when it is adjusted. */
	u64 spent = max_t(s64, end - begin, 0);

	if (unlikely(spent > cpu->count.longest_ns))
		cpu->count.longest_ns = spent;
	cpu->count.cost_ns += spent;
	return spent;
}

/*
 * Wakes the reader from any context. A wake-up that is missed in a race is made good by the next
 * record or tick. A CPU that is going down sends none, as its irq_work could be stranded.
 */
static inline void hrs_cpu_ring_reader(struct hrs_cpu *cpu)
{
	struct hrs_reader *reader = &cpu->rec->reader;

	if (READ_ONCE(reader->ringing) || !cpu->online)
		return;
	WRITE_ONCE(reader->ringing, true);
	irq_work_queue(&reader->wake);
}

/*
 * A switch is calm if it need only store times: no instant has passed, no wait is held, no timer
 * must be started, and current_thread and on_target agree. The clock's deadline says until when
 * that holds, so whatever ends it sooner drops the deadline.
 */
static inline void hrs_cpu_expect_calm(struct hrs_cpu *cpu)
{
	if (!cpu->sampling || cpu->armed != cpu->timed || cpu->holds_wait || cpu->switch_needs_care)
		return hrs_quick_drop_deadline(&cpu->clock);
	/* The timer's instant can differ from the waits' once the period has been stretched. */
	hrs_quick_set_deadline(&cpu->clock,
			       cpu->armed ? min(cpu->due_ns, cpu->instant_ns) : cpu->due_ns);
}

/* The targets' time that a reading of target_clock stands for, if none comes or leaves until then. */
static inline s64 hrs_target_time_at(u64 clock, u64 then)
{
	return (s64)(clock & 1 ? clock + 2 * then : clock) / 2;
}

static __always_inline void hrs_cpu_flip_on_target(struct hrs_cpu *cpu, bool on_target, u64 now)
{
	if (on_target)
		local64_sub(2 * now - 1, &cpu->target_clock);
	else
		local64_add(2 * now - 1, &cpu->target_clock);
	cpu->on_target = on_target;
}

/* When the current task stops being sampled here. */
static inline void hrs_cpu_leave_task(struct hrs_cpu *cpu, bool is_switch, u64 now)
{
	if (unlikely(cpu->instant_ns < now) && cpu->on_target && cpu->armed)
		hrs_timer_settle(cpu, is_switch, now);
}

static inline void hrs_cpu_set_on_target(struct hrs_cpu *cpu, bool on_target, u64 now)
{
	if (likely(on_target != cpu->on_target))
		hrs_cpu_flip_on_target(cpu, on_target, now);
	if (!cpu->armed && cpu->timed && (on_target || cpu->samples_idle))
		hrs_timer_arm(cpu, now);
}

#endif
