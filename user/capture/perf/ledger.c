// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/ledger.h"

#include <math.h>

/* A thread's last part of a period is worth a row of its own only beside a short life. */
#define NEGLIGIBLE_SHARE 200

void ledger_owe(struct timeline *timeline, struct perf_thread *thread, s64 ns)
{
	thread->owed_ns += ns;
	timeline->owed_ns += ns;
}

static u64 total_of(const struct raw_loss *loss)
{
	return loss->running_ns + loss->runnable_ns + loss->blocked_ns;
}

void ledger_lose(struct timeline *timeline, struct perf_thread *thread, struct raw_loss loss)
{
	struct raw_loss *sum = loss.is_unseen ? &thread->unseen : &thread->lost;
	u32 period_ns = timeline->attachment->setup.period_ns;

	if (!total_of(&loss))
		return;
	sum->start_ns = total_of(sum) ? min_u64(sum->start_ns, loss.start_ns) : loss.start_ns;
	sum->end_ns = max_u64(sum->end_ns, loss.end_ns);
	sum->running_ns += loss.running_ns;
	sum->runnable_ns += loss.runnable_ns;
	sum->blocked_ns += loss.blocked_ns;
	sum->is_unseen = loss.is_unseen;
	if (loss.is_unseen)
		return;
	/* A wait is one sample, however long. */
	timeline->lost_ns += loss.running_ns;
	timeline->stats.lost += (timeline->lost_ns + period_ns - 1) / period_ns -
				(timeline->lost_ns - loss.running_ns + period_ns - 1) / period_ns +
				(total_of(&loss) > loss.running_ns);
}

void ledger_clock(struct timeline *timeline, struct perf_thread *thread, u64 time_ns)
{
	const struct perf_ring *ring = timeline_stacks_ring(timeline, thread->cpu);
	u64 from = thread->since_ns, to = min_u64(time_ns, timeline->blind_ns ?: time_ns), gap;

	if (thread->state != THREAD_RUNNING || thread->is_guess || thread->is_left_out ||
	    to <= from)
		return;
	thread->since_ns = to;
	thread->clocked_ns += to - from;
	if (!ring || !thread->is_wanted)
		return;
	timeline->stats.cpu_ns += to - from;
	if (timeline->attachment->setup.mode == MODE_OFFCPU)
		return;
	thread->cpus_used |= 1ULL << thread->cpu % 64;
	gap = ring->gap_ns ? min_u64(max_u64(ring->gap_ns, from), to) : to;
	ledger_owe(timeline, thread, (s64)(gap - from));
	if (gap == to)
		return;
	ledger_lose(timeline, thread, (struct raw_loss){ gap, to, .running_ns = to - gap });
	thread->sampled_ns = to;
}

/*
 * A thread's clocks also run for a part of each switch, which its records leave out. What they have
 * so paid in advance is taken from the waits that follow, or it would count twice.
 */
u64 ledger_end_run(struct timeline *timeline, struct perf_thread *thread, u64 time_ns)
{
	const struct perf_ring *ring = timeline_stacks_ring(timeline, thread->cpu);

	ledger_clock(timeline, thread, time_ns);
	time_ns = max_u64(time_ns, thread->since_ns);
	if (timeline->owed_ns >= 0 || !ring || ring->gap_ns ||
	    !targets_are_named(timeline->attachment->setup.targets))
		return time_ns;
	time_ns += min_u64(-timeline->owed_ns, LONGEST_SWITCH_NS);
	ledger_clock(timeline, thread, time_ns);
	return time_ns;
}

/* Each of a CPU's clocks may be up to a period short of its next sample. */
static s64 still_to_come(const struct timeline *timeline, const struct perf_thread *thread,
			 bool is_over)
{
	s64 most = is_over ? 0 :
			     (s64)NR_CLOCKS * timeline->attachment->setup.period_ns *
				     __builtin_popcountll(thread->cpus_used);

	return thread->owed_ns < 0 ? 0 : thread->owed_ns < most ? thread->owed_ns : most;
}

struct settlement {
	struct timeline *timeline;
	u64 since_ns, now_ns;
	s64 overdue_ns, to_come_ns;
	double share; /* of what is overdue, that is unseen */
};

static void sum_debts(struct settlement *settlement, struct perf_thread *thread, bool is_over)
{
	s64 to_come = still_to_come(settlement->timeline, thread, is_over);

	settlement->to_come_ns += to_come;
	settlement->overdue_ns += thread->owed_ns > 0 ? thread->owed_ns - to_come : 0;
}

static void write_loss(struct timeline *timeline, const struct perf_thread *thread,
		       struct raw_loss *loss)
{
	union raw_event event = { .loss = *loss };

	if (!total_of(loss))
		return;
	event.loss.pid = thread->pid;
	event.loss.tid = thread->tid;
	event.loss.cpu = thread->cpu;
	memcpy(event.loss.comm, thread->comm, COMM_SIZE);
	if (outbox_put(timeline->outbox, EVENT_LOSS, &event))
		*loss = (struct raw_loss){ 0 };
}

static void settle(struct settlement *settlement, struct perf_thread *thread, bool is_over)
{
	struct timeline *timeline = settlement->timeline;
	s64 overdue = thread->owed_ns - still_to_come(timeline, thread, is_over);
	u64 unseen = overdue > 0 ? (u64)((double)overdue * settlement->share) : 0;
	u64 least = is_over ? min_u64(thread->clocked_ns / NEGLIGIBLE_SHARE,
				      2ULL * NR_CLOCKS * timeline->attachment->setup.period_ns) :
			      timeline->attachment->setup.period_ns;

	if (unseen >= least) {
		ledger_owe(timeline, thread, -(s64)unseen);
		ledger_lose(timeline, thread,
			    (struct raw_loss){ min_u64(settlement->since_ns, thread->since_ns),
					       min_u64(settlement->now_ns, thread->since_ns),
					       .running_ns = unseen, .is_unseen = true });
	}
	write_loss(timeline, thread, &thread->lost);
	write_loss(timeline, thread, &thread->unseen);
}

static void visit_threads(struct settlement *settlement, bool is_last,
			  void (*visit)(struct settlement *, struct perf_thread *, bool is_over))
{
	map_for_each(slot, &settlement->timeline->by_tid)
		visit(settlement, slot->pointer, is_last);
	array_for_each(thread, &settlement->timeline->retired)
		visit(settlement, *thread, true);
	visit(settlement, &settlement->timeline->nobody, true);
}

static void forgive(struct settlement *settlement, struct perf_thread *thread, bool is_over)
{
	(void)is_over;
	thread->owed_ns = settlement->timeline->owed_ns = 0;
}

static void forget_credit(struct settlement *settlement, struct perf_thread *thread, bool is_over)
{
	(void)settlement;
	(void)is_over;
	thread->owed_ns = thread->owed_ns < 0 ? 0 : thread->owed_ns;
}

/* While the pipeline is stuck, threads come and go without end, so their losses become nobody's. */
static void free_retired(struct timeline *timeline)
{
	array_for_each(thread, &timeline->retired) {
		u64 lost = timeline->stats.lost;

		ledger_lose(timeline, &timeline->nobody, (*thread)->lost);
		ledger_lose(timeline, &timeline->nobody, (*thread)->unseen);
		timeline->stats.lost = lost;
		thread_destroy(*thread);
	}
	timeline->retired.count = 0;
}

/*
 * The kernel lets one clock run on from a thread to its sibling, so one may owe by chance what
 * another has overpaid. Only what all of them owe together is unseen. A CPU's own clock never
 * stops, so there all that is owed is chance.
 */
void ledger_settle(struct timeline *timeline, u64 since_ns, u64 now_ns, bool is_last)
{
	const struct source_targets *targets = timeline->attachment->setup.targets;
	struct settlement settlement = { .timeline = timeline,
					 .since_ns = since_ns,
					 .now_ns = now_ns };

	if (!targets_are_named(targets) && !timeline->was_throttled)
		visit_threads(&settlement, is_last, forgive);
	timeline->was_throttled = false;
	if (timeline->owed_ns < 0) {
		timeline->stats.cpu_ns -= timeline->owed_ns;
		timeline->owed_ns = 0;
		visit_threads(&settlement, is_last, forget_credit);
	}
	visit_threads(&settlement, is_last, sum_debts);
	if (settlement.overdue_ns)
		settlement.share =
			fmin(fmax((double)(timeline->owed_ns - settlement.to_come_ns), 0) /
				     (double)settlement.overdue_ns,
			     1);
	visit_threads(&settlement, is_last, settle);
	free_retired(timeline);
}
