// SPDX-License-Identifier: GPL-2.0-only
/*
 * Notes when each target leaves a CPU, is woken and comes back. These run at every switch and
 * wake-up on the machine, so each begins with a test that lets a stranger go at once.
 */
#include "guard.h"
#include "switches.h"
#include "waits.h"

static noinline void find_next_instant(struct hrs_cpu *cpu, u64 now)
{
	const struct hrs_grid *grid = &cpu->rec->grid;
	u32 width = hrs_guard_width(cpu->rec);

	cpu->due_ns = hrs_grid_instant(grid, hrs_grid_next_cell(grid, now, width), width);
	cpu->due_width_ns = width;
}

/* No lock: nobody else touches the state of a thread that is on a CPU. */
static __always_inline void switch_out(struct hrs_cpu *cpu, struct hrs_thread *thread,
				       unsigned int state, u64 now)
{
	if (unlikely(now > cpu->due_ns))
		find_next_instant(cpu, now);
	thread->cpu = cpu->number;
	thread->state = state;
	thread->out_ns = now;
	thread->due_ns = cpu->due_ns;
	thread->width_ns = cpu->due_width_ns;
	thread->owed_ns = 0;
	thread->was_read = false;

	/* The timer is due but held off by the scheduler, and would find the next task. */
	if (unlikely(cpu->instant_ns < now) && cpu->armed && cpu->on_target &&
	    cpu->instant_ns >= cpu->switched_in_ns) {
		thread->owed_ns = cpu->width_ns;
		thread->due_ns = 0;
	}
	WRITE_ONCE(thread->is_off, true);
}

static __always_inline void switch_in(struct hrs_cpu *cpu, struct hrs_thread *thread,
				      struct task_struct *task, u64 now)
{
	hrs_thread_lock(thread);
	if (unlikely(now > thread->due_ns) && thread->is_off)
		hrs_waits_sample(cpu, thread, task, now);
	thread->is_off = false;
	thread->switches++;
	thread->woken_ns = 0;
	hrs_thread_unlock(thread);
	cpu->switched_in_ns = now;
}

/* The thread that leaves is cpu->current_thread. Either may be NULL. */
static noinline void note_switch(struct hrs_cpu *cpu, unsigned int state, struct hrs_thread *coming,
				 struct task_struct *next)
{
	struct hrs_thread *leaving = cpu->current_thread;
	u64 now = hrs_quick_now(&cpu->clock);

	cpu->current_thread = coming;
	if (leaving)
		switch_out(cpu, leaving, state, now);
	if (coming)
		switch_in(cpu, coming, next, now);
	if (!coming || !cpu->on_target || !cpu->armed)
		hrs_cpu_set_on_target(cpu, coming && cpu->sampling, now);
}

static noinline void note_switch_with_care(struct hrs_cpu *cpu, unsigned int state,
					   struct task_struct *prev, struct task_struct *next)
{
	struct hrs_threads *threads = &cpu->rec->threads;
	struct hrs_thread *coming = hrs_threads_state(threads, next);

	hrs_waits_deliver(cpu);
	cpu->switch_needs_care = cpu->must_search;
	if (state & TASK_DEAD)
		hrs_targets_died(cpu->rec, prev);
	if (state & TASK_DEAD || cpu->must_search)
		cpu->current_thread = hrs_threads_state(threads, prev);
	if (cpu->current_thread || coming || cpu->on_target)
		note_switch(cpu, state, coming, next);
}

void hrs_switches_on_switch(void *recording, bool preempt, struct task_struct *prev,
			    struct task_struct *next, unsigned int prev_state)
{
	struct hrs_recording *rec = recording;
	struct hrs_cpu *cpu = this_cpu_ptr(rec->cpus);
	u32 home = hrs_threads_home(&rec->threads, next);
	enum hrs_glance glance = hrs_threads_glance(&rec->threads, next, home);

	/*
	 * prev_state is stale when a pending signal kept the task runnable. A task that is being
	 * woken already has had its wake-up noted, and comes to the same.
	 */
	if (preempt || READ_ONCE(prev->__state) == TASK_RUNNING)
		prev_state = TASK_RUNNING;
	if (unlikely(glance == HRS_UNSETTLED || cpu->switch_needs_care || prev_state & TASK_DEAD))
		note_switch_with_care(cpu, prev_state, prev, next);
	else if (glance == HRS_AT_HOME)
		note_switch(cpu, prev_state, &rec->threads.states[home], next);
	else if (cpu->current_thread)
		note_switch(cpu, prev_state, NULL, next);
}

static noinline void note_waker(struct hrs_recording *rec, struct hrs_waker *waker)
{
	if (!in_task()) {
		*waker = (struct hrs_waker){ HRS_WAIT_WOKEN_BY_INTERRUPT };
		return;
	}
	waker->flag = HRS_WAIT_WOKEN_BY_THREAD;
	hrs_task_ids(rec, current, &waker->pid, &waker->tid);
	memcpy(waker->comm, current->comm, sizeof(waker->comm));
	if (!waker->tid)
		*waker = (struct hrs_waker){};
}

/* The task's pi_lock is held, so interrupts are off and there is one waker at a time. */
static noinline void note_waking(struct hrs_recording *rec, struct hrs_thread *thread)
{
	u64 now = hrs_quick_now(&this_cpu_ptr(rec->cpus)->clock);

	/* Otherwise the blocked part of the wait has no weight, and nobody will ask. */
	if (unlikely(now > thread->due_ns))
		note_waker(rec, &thread->waker);
	/* Pairs with hrs_wait_hold(). */
	smp_store_release(&thread->woken_ns, now);
}

static noinline void search_and_note_waking(struct hrs_recording *rec, struct task_struct *task)
{
	struct hrs_thread *thread = hrs_threads_state(&rec->threads, task);

	if (thread)
		note_waking(rec, thread);
}

void hrs_switches_on_waking(void *recording, struct task_struct *task)
{
	struct hrs_recording *rec = recording;
	u32 home = hrs_threads_home(&rec->threads, task);
	enum hrs_glance glance = hrs_threads_glance(&rec->threads, task, home);

	/* A task that wakes itself never left, and holds no lock. */
	if (glance == HRS_ABSENT || task == current)
		return;
	if (likely(glance == HRS_AT_HOME))
		note_waking(rec, &rec->threads.states[home]);
	else
		search_and_note_waking(rec, task);
}
