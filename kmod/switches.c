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
	cpu->departure =
		(struct hrs_thread){ .is_off = true, .cpu = cpu->number, .width_ns = width }
			.departure;
}

/* No lock: nobody else touches the state of a thread that is on a CPU. */
static __always_inline void begin_wait(const struct hrs_cpu *cpu, struct hrs_thread *thread,
				       unsigned int state, u64 now, u32 owed_ns)
{
	thread->state = state;
	thread->out_ns = now;
	thread->due_ns = owed_ns ? 0 : cpu->due_ns;
	thread->owed_ns = owed_ns;
	WRITE_ONCE(thread->departure, cpu->departure);
}

static __always_inline void switch_out(struct hrs_cpu *cpu, struct hrs_thread *thread,
				       unsigned int state, u64 now)
{
	/* The timer is due but held off by the scheduler, and would find the next task. */
	bool is_owed = unlikely(cpu->instant_ns < now) && cpu->armed && cpu->on_target &&
		       cpu->instant_ns >= cpu->switched_in_ns;

	if (unlikely(now > cpu->due_ns))
		find_next_instant(cpu, now);
	begin_wait(cpu, thread, state, now, is_owed ? cpu->width_ns : 0);
}

static __always_inline void end_wait_and_unlock(struct hrs_cpu *cpu, struct hrs_thread *thread,
						u64 now)
{
	thread->is_off = false;
	thread->switches++;
	thread->woken_ns = 0;
	hrs_thread_unlock(thread);
	cpu->switched_in_ns = now;
}

static __always_inline void switch_in(struct hrs_cpu *cpu, struct hrs_thread *thread,
				      struct task_struct *task, u64 now)
{
	hrs_thread_lock(thread);
	if (unlikely(now > thread->due_ns) && thread->is_off)
		hrs_waits_sample(cpu, thread, task, now);
	end_wait_and_unlock(cpu, thread, now);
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
	cpu->awaits_target = cpu->sampling && cpu->armed == cpu->timed;
}

/*
 * prev_state is stale when a pending signal kept the task runnable. A task that is being woken
 * already has had its wake-up noted, and comes to the same.
 */
static __always_inline unsigned int state_of(struct task_struct *prev, bool preempt,
					     unsigned int prev_state)
{
	return preempt || READ_ONCE(prev->__state) == TASK_RUNNING ? TASK_RUNNING : prev_state;
}

static noinline void note_switch_with_care(struct hrs_cpu *cpu, bool preempt,
					   struct task_struct *prev, struct task_struct *next,
					   unsigned int prev_state)
{
	unsigned int state = state_of(prev, preempt, prev_state);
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

/*
 * Most switches are between a target and a stranger, with no instant since the one before. These
 * two deal with them without a call, and so without saving registers.
 */
static __always_inline void note_leaving(struct hrs_cpu *cpu, unsigned int state)
{
	u64 now;

	/* The timer's instant can differ from the waits' once the period has been stretched. */
	if (unlikely(!hrs_quick_try(&cpu->clock, &now) || now > cpu->due_ns) ||
	    (unlikely(now > cpu->instant_ns) && cpu->armed))
		return note_switch(cpu, state, NULL, NULL);
	begin_wait(cpu, cpu->current_thread, state, now, 0);
	cpu->current_thread = NULL;
	hrs_cpu_count_target(cpu, false, now);
}

static __always_inline void note_coming(struct hrs_cpu *cpu, struct hrs_thread *thread,
					struct task_struct *next)
{
	u64 now;

	if (unlikely(!cpu->awaits_target || !hrs_quick_try(&cpu->clock, &now) ||
		     !hrs_thread_trylock(thread)))
		return note_switch(cpu, 0, thread, next);
	if (unlikely(now > thread->due_ns)) {
		hrs_thread_unlock(thread);
		return note_switch(cpu, 0, thread, next);
	}
	end_wait_and_unlock(cpu, thread, now);
	cpu->current_thread = thread;
	hrs_cpu_count_target(cpu, true, now);
}

void hrs_switches_on_switch(void *recording, bool preempt, struct task_struct *prev,
			    struct task_struct *next, unsigned int prev_state)
{
	struct hrs_recording *rec = recording;
	struct hrs_cpu *cpu = this_cpu_ptr(rec->cpus);
	enum hrs_glance glance;
	u32 home;

	if (unlikely(cpu->switch_needs_care))
		return note_switch_with_care(cpu, preempt, prev, next, prev_state);
	if (unlikely(prev_state & TASK_DEAD))
		return note_switch_with_care(cpu, preempt, prev, next, prev_state);
	home = hrs_threads_home(&rec->threads, next);
	glance = hrs_threads_glance(&rec->threads, next, home);
	if (glance == HRS_AT_HOME && !cpu->current_thread)
		note_coming(cpu, &rec->threads.states[home], next);
	else if (glance == HRS_AT_HOME)
		note_switch(cpu, state_of(prev, preempt, prev_state), &rec->threads.states[home],
			    next);
	else if (unlikely(glance == HRS_UNSETTLED))
		note_switch_with_care(cpu, preempt, prev, next, prev_state);
	else if (cpu->current_thread)
		note_leaving(cpu, state_of(prev, preempt, prev_state));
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
static noinline void note_waking_with_care(struct hrs_recording *rec, struct hrs_thread *thread)
{
	u64 now = hrs_quick_now(&this_cpu_ptr(rec->cpus)->clock);

	/* Otherwise the blocked part of the wait has no weight, and nobody will ask. */
	if (unlikely(now > thread->due_ns))
		note_waker(rec, &thread->waker);
	/* Pairs with hrs_wait_hold(). */
	smp_store_release(&thread->woken_ns, now);
}

static __always_inline void note_waking(struct hrs_recording *rec, struct hrs_thread *thread)
{
	u64 now;

	if (unlikely(!hrs_quick_try(&this_cpu_ptr(rec->cpus)->clock, &now) || now > thread->due_ns))
		return note_waking_with_care(rec, thread);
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
