// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/census.h"

#include <errno.h>

#include "base/clock.h"
#include "capture/perf/ledger.h"
#include "capture/perf/running.h"
#include "capture/perf/waits.h"

/* The scheduler leaves out interrupts and stolen time, so its totals drift from ours. */
#define COMPARE_EVERY_NS (2 * NS_PER_SEC)
#define LONGEST_TICK_NS (10 * NS_PER_MS)
/* Less than this much more in the kernel's totals may come of when they were read. */
#define SMALLEST_SURPLUS_NS (5 * NS_PER_MS)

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
	timeline_take_off_cpu(timeline, thread);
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

/* The time from since_ns on has no records. Samples may have paid for some of it. */
static void account_blindly(struct timeline *timeline, struct perf_thread *thread, u64 ran_ns,
			    u64 now_ns, bool is_unseen)
{
	enum mode mode = timeline->attachment->setup.mode;
	struct raw_loss loss = { thread->since_ns, now_ns, .is_unseen = is_unseen };
	u64 *rest = thread->state == THREAD_RUNNING && is_unseen && !thread->is_left_out ?
			    &loss.runnable_ns :
			    &loss.blocked_ns;

	if (thread->owed_ns < 0 && !is_unseen)
		ran_ns = max_u64(ran_ns, -thread->owed_ns);
	ran_ns = min_u64(ran_ns, earlier_by(now_ns, thread->since_ns));
	thread->since_ns = max_u64(now_ns, thread->since_ns);
	if (!thread->is_wanted || !timeline_stacks_ring(timeline, thread->cpu))
		return;
	timeline->stats.cpu_ns += ran_ns;
	if (mode != MODE_CPU)
		*rest = earlier_by(now_ns, loss.start_ns + ran_ns);
	if (mode != MODE_OFFCPU) {
		loss.running_ns =
			thread->owed_ns < 0 ? earlier_by(ran_ns, -thread->owed_ns) : ran_ns;
		ledger_owe(timeline, thread, (s64)(ran_ns - loss.running_ns));
	}
	ledger_lose(timeline, thread, loss);
}

/* /proc does not tell a thread that runs from one that waits for a CPU, and neither has had a record. */
static void clock_thread(struct timeline *timeline, struct perf_thread *thread, u64 now_ns)
{
	struct thread_totals more = { 0 };

	if (thread->state != THREAD_RUNNING || !thread->is_guess || thread->is_left_out ||
	    timeline->blind_ns) {
		ledger_clock(timeline, thread, now_ns);
		return;
	}
	compare_totals(thread, &more);
	/* One that runs is up to a tick ahead of its total. */
	account_blindly(timeline, thread, more.running_ns + (more.running_ns ? LONGEST_TICK_NS : 0),
			now_ns, true);
}

void census_remove(struct timeline *timeline, struct perf_thread *thread, u64 time_ns)
{
	running_release(timeline, thread, time_ns, true);
	clock_thread(timeline, thread, time_ns);
	if (thread->state != THREAD_RUNNING) {
		wait_end(
			timeline, thread,
			max_u64(min_u64(time_ns, timeline->blind_ns ?: time_ns), thread->since_ns));
		if (timeline->blind_ns)
			account_blindly(timeline, thread, 0, time_ns, false);
	}
	timeline_retire(timeline, thread);
}

/* The table must not change while it is gone through. */
static void keep_threads_if(struct timeline *timeline, u64 now_ns, void *context,
			    bool (*keeps)(struct timeline *, struct perf_thread *, u64 now_ns,
					  void *context))
{
	ARRAY(struct perf_thread *) gone = { 0 };

	map_for_each(slot, &timeline->by_tid) {
		if (!keeps(timeline, slot->pointer, now_ns, context))
			array_push(&gone, slot->pointer);
	}
	/* Of an end that was lost, the middle of the gap is the best guess. */
	array_for_each(thread, &gone)
		census_remove(timeline, *thread,
			      now_ns - (now_ns - (timeline->blind_ns ?: now_ns)) / 2);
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
	timeline->has_ended = true;
	keep_threads_if(timeline, time_ns, &(struct map){ 0 }, is_listed);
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

		if (added && left_out) {
			added->is_left_out = true;
			map_set(&timeline->attachment->left_out, id->tid, ESRCH);
		}
		map_set(&listed, id->tid, true);
	}
	/* No record tells of a thread that leaves a cgroup. */
	if (targets->kind == TARGET_CGROUP)
		keep_threads_if(timeline, time_ns, &listed, is_listed);
	map_free(&listed);
	array_free(&threads);
	array_free(&processes);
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

void census_recover(struct timeline *timeline, u64 now_ns)
{
	keep_threads_if(timeline, now_ns, NULL, recover_thread);
	timeline->blind_ns = 0;
	timeline->was_blind_ns = now_ns;
	census_take(timeline, now_ns, false);
}

/* A child that is reaped between two readings is counted twice, so a surplus must show twice. */
void census_compare_totals(struct timeline *timeline, u64 now_ns, bool is_last)
{
	struct pid_list processes = census_processes(timeline);
	/* The kernel counts all of each switch, of which a part is in our waits. */
	u64 in_waits = timeline->attachment->setup.mode == MODE_WALL ?
			       timeline->switches * LONGEST_SWITCH_NS :
			       0;
	u64 surplus = earlier_by(cpu_totals_read(&timeline->totals, &processes),
				 timeline->stats.cpu_ns + in_waits);
	u64 sure =
		is_last && processes.count <= 1 ? surplus : min_u64(surplus, timeline->surplus_ns);
	u64 since_ns = max_u64(timeline->compared_ns, timeline->stats.start_ns);

	array_free(&processes);
	if (sure < SMALLEST_SURPLUS_NS + timeline->stats.cpu_ns / 100 && sure < NS_PER_SEC)
		sure = 0;
	timeline->stats.cpu_ns += sure;
	timeline->surplus_ns = surplus - sure;
	timeline->compared_ns = now_ns;
	ledger_lose(
		timeline, &timeline->nobody,
		(struct raw_loss){ since_ns, now_ns, .running_ns = sure,
				   .is_unseen = timeline->was_blind_ns + 2 * (now_ns - since_ns) <
						now_ns });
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
	clock_thread(timeline, thread, now_ns);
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
	keep_threads_if(timeline, now_ns, NULL, review_thread);
}
