// SPDX-License-Identifier: GPL-2.0-only
/*
 * A switch stores a time and a state, and nothing more, unless the wait that it ends has covered
 * an instant of the grid. Only then are stacks taken, so the cost follows the rate and not the
 * switches. The thread has not run since it blocked, so its stacks are still those that blocked.
 * The kernel's is read in the probe. The user's is read by a hard irq_work, which lands as soon
 * as the switch is over and the thread's own memory is loaded.
 */
#include <linux/sched/task_stack.h>

#include "compat.h"
#include "descriptors.h"
#include "sample.h"
#include "throttle.h"
#include "waits.h"

/* A thread changes these fields of its own only while it runs, so they are as it left them. */
static u32 describe_state(unsigned int state, const struct task_struct *task)
{
	u32 flags = HRS_WAIT_BLOCKED;

	if (state == TASK_RUNNING)
		return 0;
	/* A cgroup's freezer sets frozen, and so does vfork, whose wait is not interruptible. */
	if (state & (__TASK_STOPPED | __TASK_TRACED | hrs_frozen_state(task)) ||
	    (task->frozen && state & TASK_INTERRUPTIBLE))
		flags |= HRS_WAIT_STOPPED;
	if (state & TASK_UNINTERRUPTIBLE)
		flags |= HRS_WAIT_UNINTERRUPTIBLE;
	if (state & (TASK_NOLOAD | TASK_PARKED))
		flags |= HRS_WAIT_IDLE;
	if (state & TASK_RTLOCK_WAIT)
		flags |= HRS_WAIT_RT_LOCK;
	if (task->in_iowait)
		flags |= HRS_WAIT_IO;
	return flags;
}

/*
 * A wake-up from before the switch is either this wait's, which raced with it, or that of an
 * earlier sleep which never got off the CPU. Only in the first case is the task runnable now.
 */
bool hrs_wait_measure(const struct hrs_context *ctx, const struct hrs_thread *thread,
		      bool is_runnable, u64 now, struct hrs_wait *wait)
{
	u64 start = max(thread->out_ns, READ_ONCE(ctx->start_ns));
	u64 end = min(now, READ_ONCE(ctx->end_ns));
	u64 woken = READ_ONCE(thread->woken_ns);

	if (start >= end || !cpumask_test_cpu(thread->cpu, ctx->cpu_mask))
		return false;
	if (thread->state == TASK_RUNNING)
		woken = start;
	else if (!woken || (woken < thread->out_ns && !is_runnable))
		woken = end;
	woken = clamp(woken, start, end);
	*wait = (struct hrs_wait){
		.sample = { .time_ns = end, .cpu = thread->cpu },
		.start_ns = start,
		.woken_ns = woken,
		.blocked_weight_ns = hrs_grid_weight(&ctx->grid, start, woken, thread->width_ns),
		.runnable_weight_ns = hrs_grid_weight(&ctx->grid, woken, end, thread->width_ns),
	};
	return true;
}

void hrs_waits_abandon(struct hrs_waits __percpu *all, struct task_struct *task)
{
	struct hrs_task_scope *scope = raw_cpu_ptr(all)->scope;
	struct hrs_thread *thread = hrs_threads_state(&scope->threads, task);
	struct hrs_wait wait;

	if (!thread)
		return;
	local_irq_disable();
	hrs_thread_lock(thread);
	if (thread->is_off && !READ_ONCE(task->on_cpu) &&
	    hrs_wait_measure(scope->ctx, thread, false, hrs_now(), &wait) &&
	    hrs_wait_total_weight(&wait))
		hrs_sample_lose(this_cpu_ptr(all)->cpu, task, wait.sample.time_ns, 0, &wait);
	thread->is_off = false;
	hrs_thread_unlock(thread);
	local_irq_enable();
	hrs_threads_remove(&scope->threads, task);
}

/* A throttled thread stays on its CPU's queue, and may be moved as soon as that ends. */
static void measure_throttling(const struct hrs_waits *waits, const struct hrs_thread *thread,
			       const struct task_struct *task, struct hrs_wait *wait)
{
	unsigned int woken_on = READ_ONCE(thread->throttled_on);
	unsigned int numbers[] = { task_cpu(task), thread->cpu };

	if (thread->state != TASK_RUNNING || woken_on)
		numbers[1] = woken_on ? woken_on - 1 : numbers[0];
	for (int i = 0; i < 1 + (numbers[1] != numbers[0]); i++) {
		struct hrs_quota_time throttled = hrs_quota_measure(
			&per_cpu_ptr(waits->all, numbers[i])->quota, task, wait->woken_ns,
			wait->sample.time_ns, &waits->cpu->ctx->grid, thread->width_ns);

		if (throttled.ns <= wait->throttled_ns)
			continue;
		wait->throttled_ns = min(throttled.ns, wait->sample.time_ns - wait->woken_ns);
		wait->throttled_weight_ns = min(throttled.weight_ns, wait->runnable_weight_ns);
	}
}

void hrs_wait_hold(struct hrs_waits *waits, const struct hrs_thread *thread,
		   struct task_struct *task)
{
	struct hrs_held_wait *held = &waits->held;
	struct hrs_wait *wait = &held->wait;
	/* Pairs with hrs_on_waking(). */
	u64 woken = smp_load_acquire(&thread->woken_ns);

	held->task = task;
	held->width_ns = thread->width_ns;
	held->user_regs = *task_pt_regs(task);
	held->kernel_flags = 0;
	held->nr_kernel = 0;
	if (waits->cpu->ctx->kernel_stacks)
		held->nr_kernel = hrs_kernel_stack(&waits->cpu->buffers->unwinder, task, NULL,
						   held->kernel_frames, &held->kernel_flags);

	if (hrs_task_may_have_quota(task))
		measure_throttling(waits, thread, task, wait);
	wait->flags = describe_state(thread->state, task);
	wait->syscall = -1;
	if (!(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)))
		wait->syscall = hrs_arch_syscall(&held->user_regs, wait);
	if (wait->flags && woken > thread->due_ns && wait->woken_ns < wait->sample.time_ns) {
		wait->flags |= thread->waker.flags;
		wait->waker_pid = thread->waker.pid;
		wait->waker_tid = thread->waker.tid;
		memcpy(wait->waker_comm, thread->waker.comm, sizeof(wait->waker_comm));
		/* A timer's signal wakes those who watch a signalfd before it is marked as pending. */
		if (wait->flags & HRS_WAIT_WOKEN_BY_INTERRUPT &&
		    test_tsk_thread_flag(task, TIF_SIGPENDING))
			wait->flags |= HRS_WAIT_SIGNALLED;
	}
}

struct hrs_sample *hrs_wait_build(struct hrs_waits *waits, bool in_place)
{
	struct hrs_held_wait *held = &waits->held;
	const struct hrs_wait *from = &held->wait;
	struct hrs_sample *sample =
		hrs_sample_begin(waits->cpu, held->task, from->sample.time_ns, 0, from);
	struct hrs_wait *wait = (struct hrs_wait *)sample;
	struct hrs_sample begun;

	if (!sample)
		return NULL;
	begun = *sample;
	*wait = *from;
	*sample = begun;
	sample->record = (struct hrs_record){ sizeof(*wait), HRS_RECORD_WAIT, sizeof(*wait) };
	sample->time_ns = from->sample.time_ns;
	sample->weight_ns = 0;
	sample->cpu = from->sample.cpu;
	sample->flags = held->kernel_flags;
	sample->nr_kernel = held->nr_kernel;
	memcpy(hrs_sample_end(sample), held->kernel_frames, held->nr_kernel * sizeof(u64));
	sample->record.size += held->nr_kernel * sizeof(u64);
	hrs_sample_add_user_stack(waits->cpu, sample, held->task,
				  in_place ? &held->user_regs : NULL);
	return sample;
}

/* On hardware the irq_work can be late enough for the thread to be back in its program. */
static bool is_still_in_place(const struct hrs_held_wait *held)
{
	return hrs_arch_is_at(task_pt_regs(current), hrs_arch_user_frame(&held->user_regs));
}

/* The next switch delivers a wait that is still held, so its task is the current one. */
void hrs_waits_deliver(struct hrs_waits *waits)
{
	struct hrs_held_wait *held = &waits->held;
	struct hrs_cpu *cpu = waits->cpu;
	struct hrs_sample *sample;
	bool in_place;

	if (!waits->is_holding)
		return;
	in_place = is_still_in_place(held);
	sample = hrs_wait_build(waits, in_place);
	if (sample && in_place)
		hrs_descriptor_describe(&cpu->buffers->ring, sample, current,
					hrs_descriptor_of(sample));
	if (sample)
		hrs_sample_finish(cpu, sample, held->width_ns);
	/* This charges the time since the switch, less the parts that have been charged already. */
	hrs_throttle_charge_interrupt(
		cpu, cpu->switched_in_ns + cpu->count.cost_ns - waits->cost_at_switch_ns,
		hrs_quick_now(&cpu->clock), held->width_ns,
		max_t(u64, hrs_wait_total_weight(&held->wait), held->width_ns));
	waits->is_holding = false;
}

void hrs_waits_sample(struct hrs_waits *waits, struct hrs_thread *thread, struct task_struct *task,
		      u64 now)
{
	struct hrs_wait wait;

	if (!hrs_wait_measure(waits->cpu->ctx, thread, true, now, &wait))
		return;
	/* One that was reported as open is closed even if it has no weight. */
	if (!hrs_wait_total_weight(&wait) && !thread->was_read)
		return;
	if (!hrs_cpu_take_buffers(waits->cpu)) {
		hrs_sample_lose(waits->cpu, task, wait.sample.time_ns, 0, &wait);
		return;
	}
	waits->held.wait = wait;
	hrs_wait_hold(waits, thread, task);
	waits->is_holding = true;
	irq_work_queue(&waits->delivery);
}
