// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kthread.h>

#include "descriptors.h"
#include "sample.h"
#include "second_walk.h"
#include "sweep.h"

/* Enough for all the functions of the deepest stack that a sample can hold. */
#define MAX_DRAFTS 64

struct visit {
	struct hrs_waits __percpu *all;
	const struct hrs_context *ctx;
	struct hrs_threads *threads;
	struct hrs_thread *thread;
	struct task_struct *task;
	bool closing;
	bool is_urgent; /* the reader is so far behind that a ring may never be nearly empty */
};

enum read_result {
	READ_DONE,
	READ_AGAIN,
	READ_NO_ROOM,
};

/* Without the thread's lock this is a hint, which saves taking hold of most threads. */
static bool is_due(const struct visit *visit, u64 now)
{
	const struct hrs_thread *thread = visit->thread;
	u64 out = READ_ONCE(thread->out_ns);

	if (!READ_ONCE(thread->is_off))
		return false;
	if (visit->closing)
		return out < visit->ctx->end_ns;
	return !READ_ONCE(thread->was_read) &&
	       (out < visit->ctx->start_ns || out + HRS_LONG_WAIT_NS < now);
}

/* on_cpu is cleared last in a switch, when the task's kernel stack is at rest. */
static bool is_at_rest(const struct visit *visit)
{
	/* Pairs with the scheduler's finish_task(). */
	return READ_ONCE(visit->thread->is_off) && !smp_load_acquire(&visit->task->on_cpu) &&
	       hrs_threads_state(visit->threads, visit->task) == visit->thread;
}

/* The caller holds the thread's lock. */
static void mark_done(const struct visit *visit)
{
	struct hrs_thread *thread = visit->thread;

	if (visit->closing) {
		thread->out_ns = visit->ctx->end_ns;
	} else {
		thread->was_read = true;
		thread->due_ns = 0;
	}
}

static bool hold(const struct visit *visit, struct hrs_waits *waits, u32 *switches)
{
	struct hrs_thread *thread = visit->thread;
	struct hrs_wait *wait = &waits->held.wait;
	u64 now = hrs_now();
	bool is_ready, wanted;

	hrs_thread_lock(thread);
	is_ready = is_at_rest(visit) && is_due(visit, now);
	wanted = is_ready &&
		 hrs_wait_measure(visit->ctx, thread, task_is_running(visit->task), now, wait) &&
		 (!visit->closing || hrs_wait_total_weight(wait) || thread->was_read);
	if (wanted) {
		hrs_wait_hold(waits, thread, visit->task);
		hrs_uprobes_read(&waits->cpu->buffers->unwinder.uprobes, visit->task);
	} else if (is_ready) {
		mark_done(visit);
	}
	if (wanted && visit->closing && wait->woken_ns == wait->sample.time_ns)
		wait->flags |= HRS_WAIT_UNFINISHED;
	*switches = thread->switches;
	hrs_thread_unlock(thread);

	if (wanted && !visit->closing) {
		wait->flags |= HRS_WAIT_OPEN;
		wait->blocked_weight_ns = 0;
		wait->runnable_weight_ns = 0;
		wait->throttled_weight_ns = 0;
	}
	return wanted;
}

/*
 * False if the thread has run meanwhile: then its own switch has reported the wait. Otherwise the
 * sample, which may be NULL, gets its file, since only the lock keeps the thread's table of them.
 */
static bool confirm(const struct visit *visit, u32 switches, struct hrs_ring *ring,
		    struct hrs_sample *sample)
{
	struct hrs_thread *thread = visit->thread;
	int fd = sample ? hrs_descriptor_of(sample) : -1;
	bool unmoved;

	hrs_thread_lock(thread);
	unmoved = thread->switches == switches;
	if (unmoved)
		mark_done(visit);
	if (unmoved && sample)
		hrs_descriptor_describe(ring, sample, visit->task, fd);
	hrs_thread_unlock(thread);
	return unmoved;
}

/*
 * A sleeper may get no other sample, and one read defines only so many interpreted functions. So
 * it is read again, after the first read has gone out as a sample that stands for no time.
 */
static bool is_draft(struct hrs_waits *waits, const struct hrs_sample *sample)
{
	if (sample && sample->flags & HRS_SAMPLE_INTERPRETED &&
	    waits->cpu->buffers->unwinder.has_more_to_define && waits->drafts++ < MAX_DRAFTS)
		return true;
	waits->drafts = 0;
	return false;
}

static bool confirm_draft(const struct visit *visit, u32 switches, struct hrs_sample *sample)
{
	bool unmoved;

	sample->record.type = HRS_RECORD_SAMPLE;
	memset((void *)sample + sizeof(*sample), 0, sample->record.fixed_size - sizeof(*sample));
	hrs_thread_lock(visit->thread);
	unmoved = visit->thread->switches == switches;
	hrs_thread_unlock(visit->thread);
	return unmoved;
}

static bool has_room(const struct visit *visit, const struct hrs_ring *ring)
{
	return hrs_ring_room(ring) >=
	       (visit->is_urgent ? visit->ctx->room_needed : ring->size / 4 * 3);
}

/* The user stack is read without the lock, which would keep a CPU spinning in its scheduler. */
static enum read_result read_wait(const struct visit *visit)
{
	struct hrs_waits *waits = this_cpu_ptr(visit->all);
	struct hrs_buffers *buffers;
	struct hrs_sample *sample;
	bool again, unmoved;
	u32 switches;
	u64 begin;

	/* The recording may follow this worker too, and hold a wait of its own. */
	hrs_waits_deliver(waits);
	hrs_sample_close(waits->cpu);
	buffers = hrs_cpu_take_buffers(waits->cpu);
	if (!buffers || buffers->is_stand_in || !has_room(visit, &buffers->ring))
		return READ_NO_ROOM;
	begin = hrs_now();
	if (!hold(visit, waits, &switches))
		return READ_DONE;
	sample = hrs_wait_build(waits, true);
	if (sample && hrs_needs_second_walk(waits->cpu, sample) && waits->drafts < MAX_DRAFTS &&
	    !hrs_second_walk_of_sleeper(waits->cpu, sample, visit->task,
					user_stack_pointer(&waits->held.user_regs), &begin)) {
		waits->drafts++;
		return READ_AGAIN;
	}
	again = is_draft(waits, sample);
	unmoved = again ? confirm_draft(visit, switches, sample) :
			  confirm(visit, switches, &buffers->ring, sample);
	if (sample && unmoved)
		hrs_sample_commit(waits->cpu, sample, waits->held.width_ns);
	else if (sample)
		hrs_forget_definitions(&buffers->unwinder, sample);
	hrs_cpu_add_cost(waits->cpu, begin, hrs_now());
	if (!again || !unmoved)
		return READ_DONE;
	/* An emptier ring from the pool would lack the definitions so far. */
	return has_room(visit, &buffers->ring) ? READ_AGAIN : READ_NO_ROOM;
}

/* Borrowing the memory lets the timer's no-fault reads serve here, and takes none of its locks. */
static bool read_in_its_memory(const struct visit *visit)
{
	struct mm_struct *mm = get_task_mm(visit->task);
	enum read_result result;

	if (mm)
		kthread_use_mm(mm);
	do {
		preempt_disable();
		local_irq_disable();
		result = read_wait(visit);
		hrs_cpu_give_back_buffers(this_cpu_ptr(visit->all)->cpu);
		local_irq_enable();
		preempt_enable();
		cond_resched();
	} while (result == READ_AGAIN);
	if (mm) {
		kthread_unuse_mm(mm);
		mmput(mm);
	}
	return result != READ_NO_ROOM;
}

static bool visit_slot(struct visit visit, unsigned int at, u64 now)
{
	struct hrs_threads *threads = visit.threads;
	bool had_room;

	visit.thread = &threads->states[at];
	if (!is_due(&visit, now))
		return true;
	raw_spin_lock_irq(&threads->lock);
	visit.task = threads->slots[at].task;
	if (visit.task)
		get_task_struct(visit.task);
	raw_spin_unlock_irq(&threads->lock);
	if (!visit.task)
		return true;
	had_room = read_in_its_memory(&visit);
	put_task_struct(visit.task);
	return had_room;
}

/* Threads that have been dealt with are no longer due, so each call can start from the top. */
bool hrs_sweep(struct hrs_waits __percpu *all, bool ended, bool is_losing)
{
	struct hrs_task_scope *scope = raw_cpu_ptr(all)->scope;
	struct visit visit = { all, scope->ctx, &scope->threads, .closing = ended,
			       .is_urgent = is_losing && !ended };
	u64 now = hrs_now();
	unsigned int at;

	for_each_set_bit(at, scope->threads.occupied, scope->threads.mask + 1) {
		if (!visit_slot(visit, at, now))
			return false;
	}
	return true;
}
