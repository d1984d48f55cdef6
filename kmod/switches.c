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
				       unsigned int state, u64 now)
{
	thread->state = state;
	thread->out_ns = now;
	thread->due_ns = cpu->due_ns;
	WRITE_ONCE(thread->departure, cpu->departure);
}

static __always_inline void end_wait_and_unlock(struct hrs_cpu *cpu, struct hrs_thread *thread,
						u64 now)
{
	thread->is_off = false;
	thread->switches++;
	thread->woken_ns = 0;
	thread->throttled_on = 0;
	hrs_thread_unlock(thread);
	cpu->switched_in_ns = now;
}

static void switch_in(struct hrs_cpu *cpu, struct hrs_thread *thread, struct task_struct *task,
		      u64 now)
{
	hrs_thread_lock(thread);
	if (now > thread->due_ns && thread->is_off)
		hrs_waits_sample(cpu, thread, task, now);
	end_wait_and_unlock(cpu, thread, now);
}

/*
 * prev_state is stale when a pending signal kept the task runnable. A task that is being woken
 * already has had its wake-up noted, and comes to the same.
 */
static __always_inline unsigned int leaving_state(bool preempt, unsigned int prev_state)
{
	if (preempt || unlikely(READ_ONCE(current->__state) == TASK_RUNNING))
		return TASK_RUNNING;
	return prev_state;
}

/* Its arguments lie where the probe's do, which spares the calm paths any moves. */
static noinline void note_any_switch(struct hrs_cpu *cpu, bool preempt, struct task_struct *prev,
				     struct task_struct *next, unsigned int prev_state)
{
	struct hrs_recording *rec = cpu->rec;
	struct hrs_thread *coming = hrs_threads_state(&rec->threads, next), *leaving;
	unsigned int state = leaving_state(preempt, prev_state);
	u64 now;

	if (cpu->holds_wait)
		hrs_waits_deliver(cpu);
	cpu->switch_needs_care = cpu->must_search;
	if (state & TASK_DEAD)
		hrs_targets_died(rec, prev);
	if (state & TASK_DEAD || cpu->must_search)
		cpu->current_thread = hrs_threads_state(&rec->threads, prev);
	leaving = cpu->current_thread;
	if (!leaving && !coming && !cpu->on_target)
		return;

	now = hrs_quick_now(&cpu->clock);
	cpu->count.switches++;
	cpu->cost_at_switch_ns = cpu->count.cost_ns;
	hrs_cpu_leave_task(cpu, true, now);
	if (now > cpu->due_ns)
		find_next_instant(cpu, now);
	cpu->current_thread = coming;
	if (leaving)
		begin_wait(cpu, leaving, state, now);
	if (coming)
		switch_in(cpu, coming, next, now);
	hrs_cpu_set_on_target(cpu, coming && cpu->sampling, now);
	hrs_cpu_expect_calm(cpu);
}

/*
 * Most switches are calm; see hrs_cpu_expect_calm(). This deals with them without a call, and so
 * without saving registers. coming may be NULL. If it returns false, it has changed nothing.
 */
static __always_inline bool note_calm_switch(struct hrs_cpu *cpu, bool target_leaves,
					     unsigned int state, struct hrs_thread *coming)
{
	u64 now;

	if (unlikely(!hrs_quick_try_by_deadline(&cpu->clock, &now)))
		return false;
	if (coming) {
		if (unlikely(!hrs_thread_trylock(coming)))
			return false;
		if (unlikely(now > coming->due_ns)) {
			hrs_thread_unlock(coming);
			return false;
		}
		end_wait_and_unlock(cpu, coming, now);
	}
	if (target_leaves)
		begin_wait(cpu, cpu->current_thread, state, now);
	cpu->count.switches++;
	cpu->current_thread = coming;
	if (!target_leaves || !coming)
		hrs_cpu_flip_on_target(cpu, coming, now);
	return true;
}

/* Apart, so that the other paths keep to the registers that need no saving. */
static noinline void note_between_targets(struct hrs_cpu *cpu, bool preempt,
					  struct hrs_thread *coming, struct task_struct *next,
					  unsigned int prev_state)
{
	if (unlikely(!note_calm_switch(cpu, true, leaving_state(preempt, prev_state), coming)))
		note_any_switch(cpu, preempt, current, next, prev_state);
}

static __always_inline void note_switch(struct hrs_recording *rec, struct hrs_cpu *cpu,
					bool preempt, struct task_struct *next,
					unsigned int prev_state)
{
	const struct hrs_thread_slot *home = hrs_threads_home(&rec->threads, next);
	struct hrs_thread *coming;

	if (unlikely(prev_state & TASK_DEAD))
		return note_any_switch(cpu, preempt, current, next, prev_state);
	switch (hrs_threads_glance(home, next)) {
	case HRS_ABSENT:
		if (!cpu->current_thread ?
			    likely(!cpu->switch_needs_care) :
			    note_calm_switch(cpu, true, leaving_state(preempt, prev_state), NULL))
			return;
		break;
	case HRS_AT_HOME:
		coming = hrs_threads_state_at(&rec->threads, home);
		if (cpu->current_thread)
			return note_between_targets(cpu, preempt, coming, next, prev_state);
		if (note_calm_switch(cpu, false, 0, coming))
			return;
		break;
	case HRS_UNSETTLED:
		break;
	}
	note_any_switch(cpu, preempt, current, next, prev_state);
}

static noinline void note_switch_under_quota(struct hrs_cpu *cpu, bool preempt,
					     struct task_struct *prev, struct task_struct *next,
					     unsigned int prev_state)
{
	const struct hrs_threads *threads = &cpu->rec->threads;

	if (unlikely(cpu->quota.open))
		hrs_quota_review(&cpu->quota, threads, next);
	if (unlikely(hrs_task_is_throttled(prev)))
		hrs_quota_note_stall(&cpu->quota, threads, prev);
	note_switch(cpu->rec, cpu, preempt, next, prev_state);
}

void hrs_switches_on_switch(void *recording, bool preempt, struct task_struct *prev,
			    struct task_struct *next, unsigned int prev_state)
{
	struct hrs_recording *rec = recording;
	struct hrs_cpu *cpu = this_cpu_ptr(rec->cpus);

	if (hrs_task_may_have_quota(prev) || unlikely(cpu->quota.open))
		return note_switch_under_quota(cpu, preempt, prev, next, prev_state);
	note_switch(rec, cpu, preempt, next, prev_state);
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
	const struct hrs_thread_slot *home = hrs_threads_home(&rec->threads, task);
	enum hrs_glance glance = hrs_threads_glance(home, task);

	/* A task that wakes itself never left, and holds no lock. */
	if (glance == HRS_ABSENT || task == current)
		return;
	if (likely(glance == HRS_AT_HOME))
		note_waking(rec, hrs_threads_state_at(&rec->threads, home));
	else
		search_and_note_waking(rec, task);
}

static noinline void note_queued_under_quota(struct hrs_recording *rec, struct task_struct *task)
{
	struct hrs_quota *quota = &per_cpu_ptr(rec->cpus, task_cpu(task))->quota;
	struct hrs_thread *thread;

	if (unlikely(quota->open))
		hrs_quota_review(quota, &rec->threads, task);
	if (likely(!hrs_task_is_throttled(task)))
		return;
	hrs_quota_note_stall(quota, &rec->threads, task);
	thread = hrs_threads_state(&rec->threads, task);
	if (thread)
		WRITE_ONCE(thread->throttled_on, task_cpu(task) + 1);
}

/* The task's run queue is locked, unless it wakes itself. */
void hrs_switches_on_queued(void *recording, struct task_struct *task)
{
	if (hrs_task_may_have_quota(task) && task != current)
		note_queued_under_quota(recording, task);
}
