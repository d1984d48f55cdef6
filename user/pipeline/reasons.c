// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/reasons.h"

#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "pipeline/x86/syscalls.h"

/* After the end of a recording. By then a thread may be in another wait like its last. */
#define LATEST_LOOK_NS (250 * NS_PER_MS)
#define LONG_WAIT_NS (400 * NS_PER_MS)

static u32 waker_of(struct threads *threads, const struct raw_wait *wait)
{
	if (wait->flags & WAIT_WOKEN_BY_INTERRUPT)
		return WAKER_INTERRUPT;
	if (!(wait->flags & WAIT_WOKEN_BY_THREAD))
		return WAKER_NONE;
	return WAKER_THREAD + threads_index(threads, threads_get(threads, &threads->last_waker,
								 wait->waker_pid, wait->waker_tid,
								 wait->waker_comm, wait->woken_ns));
}

/* The kernel's worker that may end such a wait only passes on what the disk has done. */
static bool is_for_disk(const struct raw_wait *wait)
{
	/* io_uring counts any wait as one for I/O, a socket's too. */
	return (wait->flags & WAIT_IO && wait->call.number != SYS_io_uring_enter) ||
	       wait->flags & WAIT_WOKEN_BY_DISK ||
	       (wait->flags & WAIT_WOKEN_BY_INTERRUPT && wait->flags & WAIT_UNINTERRUPTIBLE &&
		wait->file.inode && (wait->file.mode == S_IFREG || wait->file.mode == S_IFBLK));
}

/* Precise timers fire in a hard interrupt, which does not say what it is. */
static enum reason reason_of_interrupt(const struct raw_wait *wait, enum call_kind kind,
				       struct sample *sample)
{
	bool is_timed = syscall_is_timed(&wait->call);

	if (wait->flags & WAIT_WOKEN_BY_NETWORK)
		return REASON_NETWORK;
	/* This may be a timer's signal, which PREEMPT_RT sends from the timers' softirq. */
	if (!is_timed && wait->flags & WAIT_HIDES_SIGNALS && kind != CALL_OTHER)
		sample->flags |= SAMPLE_CUT_SHORT;
	if (!is_timed && !(wait->flags & WAIT_WOKEN_BY_TIMER))
		return REASON_WAKER;
	/* An event loop's time limit is a timer of its own. */
	if (sample->object)
		sample->flags |= SAMPLE_CUT_SHORT;
	return REASON_TIMER;
}

static __attribute__((noinline)) enum reason reason_of(struct raw_wait wait, s32 syscall,
						       struct sample *sample)
{
	enum call_kind kind;

	wait.call.number = syscall;
	kind = syscall_call_kind(&wait.call);
	if (kind == CALL_SLEEP)
		return REASON_TIMER;
	if (is_for_disk(&wait))
		return REASON_DISK;
	if (wait.flags & WAIT_KILLED)
		return REASON_UNKNOWN;
	/* A signal may be what an event loop waits for, unless that is a timer's. It is not for a lock. */
	if (wait.flags & WAIT_SIGNALLED && !(wait.flags & WAIT_UNINTERRUPTIBLE) &&
	    sample->state != STATE_STOPPED &&
	    (sample->object || (kind == CALL_POLL && wait.flags & WAIT_WOKEN_BY_INTERRUPT))) {
		sample->flags |= SAMPLE_CUT_SHORT;
		return REASON_UNKNOWN;
	}
	if (wait.flags & WAIT_WOKEN_BY_INTERRUPT)
		return reason_of_interrupt(&wait, kind, sample);
	return REASON_WAKER;
}

static u32 index_of(struct threads *threads, const struct holder *holder, u64 time_ns)
{
	struct live_thread *known = map_get_pointer(&threads->by_tid, holder->tid);

	if (!holder->tid)
		return threads_add_process(threads, holder->pid, holder->comm);
	if (!known || known->pid != holder->pid)
		known = threads_get(threads, &threads->last_waker, holder->pid, holder->tid,
				    holder->comm, time_ns);
	return threads_index(threads, known);
}

static void look(struct reasons *reasons, const struct raw_sample *raw, s32 syscall, bool is_long,
		 struct open_wait *open)
{
	struct system_call call = raw->wait->call;
	struct holder holder;

	call.number = syscall;
	/* Two ends that each wait with a time limit are idle, and not stuck. */
	holder = holders_find(&reasons->holders, raw->pid, raw->tid, &call, &raw->wait->file,
			      raw->wait->start_ns, is_long && !syscall_is_timed(&call));
	if (!holder.pid)
		return;
	open->reason = REASON_HOLDER + index_of(reasons->threads, &holder, raw->time_ns);
	open->is_peer = holder.is_peer;
	open->looked_ns = monotonic_ns();
}

/* A wait that is told of while it lasts gets a look then, and one that outlasts the recording at the end. */
static __attribute__((noinline)) void add_holder(struct reasons *reasons,
						 const struct raw_sample *raw, s32 syscall,
						 struct open_wait *open, struct sample *sample)
{
	const struct raw_wait *wait = raw->wait;
	bool was_open = open->start_ns == wait->start_ns;
	bool is_long = was_open || wait->flags & WAIT_OPEN ||
		       wait->start_ns <= reasons->threads->start_ns ||
		       wait->start_ns + LONG_WAIT_NS < raw->time_ns;
	bool may_have_one = sample->reason != REASON_TIMER || sample->flags & SAMPLE_CUT_SHORT;

	if (!was_open)
		*open = (struct open_wait){ .start_ns = wait->start_ns };
	/* A look from after the wake-up was at another wait. */
	if (!(wait->flags & (WAIT_OPEN | WAIT_UNFINISHED)) && open->looked_ns > wait->woken_ns)
		open->reason = 0;
	if (may_have_one && sample->state != STATE_STOPPED &&
	    (wait->flags & WAIT_OPEN ||
	     (wait->flags & WAIT_UNFINISHED &&
	      (is_long || monotonic_ns() < raw->time_ns + LATEST_LOOK_NS))))
		look(reasons, raw, syscall, is_long, open);
	/* Whoever did write to a pipe or a socket is known better than who might have. */
	if (open->reason && may_have_one &&
	    !(open->is_peer && sample->waker >= WAKER_THREAD && sample->reason == REASON_WAKER))
		sample->reason = open->reason;
	open->object = sample->object;
	if (!(wait->flags & WAIT_OPEN))
		*open = (struct open_wait){ 0 };
}

void reasons_explain(struct reasons *reasons, const struct raw_sample *raw, s32 syscall,
		     struct live_thread *thread, struct sample *sample)
{
	const struct raw_wait *wait = raw->wait;
	u32 rare = WAIT_IO | WAIT_SIGNALLED | WAIT_HIDES_SIGNALS;

	sample->waker = waker_of(reasons->threads, wait);
	if ((wait->flags & (WAIT_WOKEN_BY_THREAD | rare)) != WAIT_WOKEN_BY_THREAD)
		sample->reason = reason_of(*wait, syscall, sample);
	if (unlikely(wait->flags & (WAIT_OPEN | WAIT_UNFINISHED) || thread->open_wait.start_ns))
		add_holder(reasons, raw, syscall, &thread->open_wait, sample);
}
