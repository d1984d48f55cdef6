// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/census.h"

#include "base/clock.h"
#include "capture/perf/ledger.h"
#include "capture/perf/running.h"
#include "capture/perf/waits.h"

/* The scheduler leaves out interrupts and stolen time, so its totals drift from ours. */
#define COMPARE_EVERY_NS (2 * NS_PER_SEC)

static bool read_living(u32 tid, struct thread_stat *stat)
{
	return thread_read_stat(tid, stat) && stat->state != 'Z' && stat->state != 'X';
}

/* Returns what the scheduler has counted and we have not, since the last call. */
static bool compare_totals(struct perf_thread *thread, struct thread_totals *more)
{
	struct thread_totals now;

	if (!thread_read_totals(thread->tid, &now))
		return false;
	now.running_ns -= thread->clocked_ns;
	now.runs -= thread->runs;
	*more = (struct thread_totals){ now.running_ns - thread->offsets.running_ns,
					now.runnable_ns - thread->offsets.runnable_ns,
					now.runs - thread->offsets.runs };
	if ((s64)more->running_ns < 0)
		more->running_ns = 0;
	thread->offsets = now;
	thread->offsets_at_ns = thread->clocked_ns;
	return true;
}

static void guess_state(struct timeline *timeline, struct perf_thread *thread,
			const struct thread_stat *stat, u64 time_ns)
{
	if (*timeline_running(timeline, thread->cpu) == thread)
		*timeline_running(timeline, thread->cpu) = NULL;
	memcpy(thread->comm, stat->comm, COMM_SIZE);
	thread->cpu = stat->cpu;
	thread->is_guess = true;
	thread->is_exiting = stat->is_exiting;
	thread->state = THREAD_RUNNING;
	thread->since_ns = thread->sampled_ns = time_ns;
	thread->wait.has_stack = false;
	if (stat->state != 'R')
		wait_begin(timeline, thread, THREAD_BLOCKED, time_ns);
}

struct perf_thread *census_add(struct timeline *timeline, u32 pid, u32 tid, u64 time_ns)
{
	struct task_status status = { .pid = pid };
	struct perf_thread *thread;
	struct thread_stat stat;

	if (!read_living(tid, &stat) || (!pid && !procfs_status(tid, &status)))
		return NULL;
	thread = timeline_add(timeline, status.pid, tid, stat.comm, stat.is_kernel, time_ns);
	thread->is_left_out = map_get(&timeline->attachment->left_out, tid);
	compare_totals(thread, &(struct thread_totals){ 0 });
	guess_state(timeline, thread, &stat, time_ns);
	return thread;
}

struct pid_list census_processes(const struct timeline *timeline)
{
	const struct pid_list *named = &timeline->attachment->setup.targets->processes;
	struct pid_list pids = { 0 };

	map_for_each(slot, &timeline->by_tid)
		array_push(&pids, ((const struct perf_thread *)slot->pointer)->pid);
	for (size_t i = 0; !timeline->has_begun && i < named->count; i++)
		array_push(&pids, named->items[i]);
	return pids;
}

void census_remove(struct timeline *timeline, struct perf_thread *thread, u64 time_ns)
{
	running_release(timeline, thread, time_ns, true);
	ledger_clock(timeline, thread, time_ns);
	wait_end(timeline, thread, min_u64(time_ns, timeline->blind_ns ?: time_ns));
	timeline_retire(timeline, thread);
}

/* The table must not change while it is gone through. */
static void for_each_thread(struct timeline *timeline, u64 now_ns, void *context,
			    bool (*keeps)(struct timeline *, struct perf_thread *, u64 now_ns,
					  void *context))
{
	ARRAY(struct perf_thread *) gone = { 0 };

	map_for_each(slot, &timeline->by_tid) {
		if (!keeps(timeline, slot->pointer, now_ns, context))
			array_push(&gone, slot->pointer);
	}
	array_for_each(thread, &gone)
		census_remove(timeline, *thread, now_ns);
	array_free(&gone);
}

static bool is_listed(struct timeline *timeline, struct perf_thread *thread, u64 now_ns,
		      void *listed)
{
	(void)timeline;
	(void)now_ns;
	return map_get(listed, thread->tid);
}

void census_remove_all(struct timeline *timeline, u64 time_ns)
{
	for_each_thread(timeline, time_ns, &(struct map){ 0 }, is_listed)
		;
}

void census_take(struct timeline *timeline, u64 time_ns, bool left_out)
{
	const struct source_targets *targets = timeline->attachment->setup.targets;
	struct pid_list processes = census_processes(timeline);
	struct thread_ids threads = { 0 };
	struct map listed = { 0 };

	targets_list_threads(targets, &processes, &threads);
	array_for_each(id, &threads) {
		struct perf_thread *added = timeline_find(timeline, id->tid) ?
						    NULL :
						    census_add(timeline, id->pid, id->tid, time_ns);

		if (added)
			added->is_left_out |= left_out;
		map_set(&listed, id->tid, true);
	}
	/* No record tells of a thread that leaves a cgroup. */
	if (targets->kind == TARGET_CGROUP)
		for_each_thread(timeline, time_ns, &listed, is_listed)
			;
	map_free(&listed);
	array_free(&threads);
	array_free(&processes);
}

/* The time from since_ns on has no records. Samples may have paid for some of it. */
static void account_blindly(struct timeline *timeline, struct perf_thread *thread, u64 ran_ns,
			    u64 now_ns, bool is_unseen)
{
	enum mode mode = timeline->attachment->setup.mode;
	struct raw_loss loss = { thread->since_ns, now_ns, .is_unseen = is_unseen };

	ran_ns = min_u64(ran_ns, earlier_by(now_ns, thread->since_ns));
	thread->since_ns = now_ns;
	if (!thread->is_wanted || !timeline_stacks_ring(timeline, thread->cpu))
		return;
	timeline->stats.cpu_ns += ran_ns;
	if (mode != MODE_CPU)
		loss.blocked_ns = earlier_by(now_ns, loss.start_ns + ran_ns);
	if (mode != MODE_OFFCPU) {
		loss.running_ns =
			thread->owed_ns < 0 ? earlier_by(ran_ns, -thread->owed_ns) : ran_ns;
		ledger_owe(timeline, thread, (s64)(ran_ns - loss.running_ns));
	}
	ledger_lose(timeline, thread, loss);
}

static bool recover_thread(struct timeline *timeline, struct perf_thread *thread, u64 now_ns,
			   void *unused)
{
	struct thread_totals more = { 0 };
	struct thread_stat stat;

	(void)unused;
	if (!read_living(thread->tid, &stat))
		return false;
	if (thread->is_left_out)
		return true;
	compare_totals(thread, &more);
	if (thread->state != THREAD_RUNNING && !more.runs)
		return true;
	running_release(timeline, thread, 0, true);
	ledger_clock(timeline, thread, now_ns);
	if (thread->state != THREAD_RUNNING)
		wait_end(timeline, thread, max_u64(timeline->blind_ns, thread->since_ns));
	account_blindly(timeline, thread, more.running_ns, now_ns, false);
	guess_state(timeline, thread, &stat, now_ns);
	return true;
}

/* Threads that have ended meanwhile are not in /proc, but the clocks have counted their time. */
static void recover_the_rest(struct timeline *timeline, u64 now_ns)
{
	u64 counted_ns = timeline->cpu_at_renewal_ns + attachment_cpu_ns(timeline->attachment);
	u64 rest_ns = earlier_by(counted_ns, timeline->stats.cpu_ns);
	u64 lost_ns = timeline->owed_ns < 0 ? earlier_by(rest_ns, -timeline->owed_ns) : rest_ns;

	if (rest_ns < (now_ns - timeline->blind_ns) / 100 ||
	    timeline->attachment->setup.targets->no_inherit)
		return;
	timeline->stats.cpu_ns += rest_ns;
	timeline->owed_ns += (s64)(rest_ns - lost_ns);
	ledger_lose(timeline, &timeline->nobody,
		    (struct raw_loss){ timeline->blind_ns, now_ns, .running_ns = lost_ns });
}

void census_recover(struct timeline *timeline, u64 now_ns)
{
	for_each_thread(timeline, now_ns, NULL, recover_thread)
		;
	recover_the_rest(timeline, now_ns);
	timeline->blind_ns = 0;
	census_take(timeline, now_ns, false);
}

static bool review_thread(struct timeline *timeline, struct perf_thread *thread, u64 now_ns,
			  void *unused)
{
	struct thread_totals more;

	(void)unused;
	if (thread->is_left_out) {
		if (!compare_totals(thread, &more))
			return false;
		account_blindly(timeline, thread, more.running_ns, now_ns, true);
		return more.runs || more.running_ns || thread->pid != thread->tid ||
		       read_living(thread->tid, &(struct thread_stat){ 0 });
	}
	ledger_clock(timeline, thread, now_ns);
	if (thread->clocked_ns > thread->offsets_at_ns + COMPARE_EVERY_NS)
		compare_totals(thread, &more);
	return wait_review(timeline, thread, now_ns);
}

void census_review(struct timeline *timeline, u64 now_ns, bool looks_for_threads)
{
	const struct attachment *attachment = timeline->attachment;

	if (looks_for_threads &&
	    (attachment->left_out.count || attachment->setup.targets->kind == TARGET_CGROUP))
		census_take(timeline, now_ns, attachment->left_out.count);
	for_each_thread(timeline, now_ns, NULL, review_thread)
		;
}
