// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/records.h"

#include <errno.h>
#include <stdio.h>

#include "capture/perf/census.h"
#include "capture/perf/ledger.h"
#include "capture/perf/running.h"
#include "capture/perf/waits.h"

/* What perf gives for a thread that has been reaped, and has yet to leave its CPU. */
#define REAPED_ID UINT32_MAX

/* A thread whose end or whose move out of a cgroup went untold is found out by the next on its CPU. */
static struct perf_thread *thread_on(struct timeline *timeline, u32 cpu, u32 pid, u32 tid,
				     u64 time_ns)
{
	static const char unknown[COMM_SIZE];
	struct perf_thread *thread = *timeline_running(timeline, cpu);

	if (thread && (thread->tid == tid || tid == REAPED_ID))
		return thread;
	if (thread && !timeline->blind_ns)
		census_remove(timeline, thread, time_ns);
	if (!tid || tid == REAPED_ID)
		return NULL;
	thread = timeline_find(timeline, tid) ?: census_add(timeline, pid, tid, time_ns);
	if (!thread) {
		thread = timeline_add(timeline, pid, tid, unknown, false, time_ns);
		thread->is_guess = thread->is_exiting = true;
	}
	if (thread->is_left_out) {
		map_remove(&timeline->attachment->left_out, tid);
		thread->is_left_out = false;
		thread->is_guess = true;
		thread->state = THREAD_RUNNING;
	}
	return thread;
}

static void put_on_cpu(struct timeline *timeline, struct perf_thread *thread, u32 cpu)
{
	timeline_take_off_cpu(timeline, thread);
	thread->cpu = cpu;
	thread->is_guess = false;
	*timeline_running(timeline, cpu) = thread;
}

/* Any record but a switch onto the CPU says that the thread has been there. */
static struct perf_thread *running_thread(struct timeline *timeline, u32 cpu, u32 pid, u32 tid,
					  u64 time_ns)
{
	struct perf_thread *thread = thread_on(timeline, cpu, pid, tid, time_ns);

	if (!thread || timeline->blind_ns || *timeline_running(timeline, cpu) == thread)
		return thread;
	if (thread->is_guess) {
		thread->state = THREAD_RUNNING;
		thread->wait.has_stack = false;
		thread->sampled_ns = time_ns;
	} else if (thread->state != THREAD_RUNNING) {
		wait_end(timeline, thread, time_ns);
	}
	put_on_cpu(timeline, thread, cpu);
	return thread;
}

static void switch_in(struct timeline *timeline, struct perf_thread *thread, u32 cpu, u64 time_ns)
{
	if (thread->is_guess && thread->state == THREAD_RUNNING)
		wait_begin(timeline, thread, THREAD_RUNNABLE, thread->since_ns);
	if (thread->state != THREAD_RUNNING) {
		wait_end(timeline, thread, time_ns);
		thread->runs++;
	}
	put_on_cpu(timeline, thread, cpu);
}

static void switch_out(struct timeline *timeline, struct perf_thread *thread, bool is_preempted,
		       u64 time_ns)
{
	u64 end_ns;

	if (thread->is_exiting && !is_preempted) {
		census_remove(timeline, thread, time_ns);
		return;
	}
	timeline->switches++;
	end_ns = ledger_end_run(timeline, thread, time_ns);
	running_release(timeline, thread, time_ns, !is_preempted);
	*timeline_running(timeline, thread->cpu) = NULL;
	wait_begin(timeline, thread, is_preempted ? THREAD_RUNNABLE : THREAD_BLOCKED, end_ns);
}

/* A thread that has two sets of events has each switch reported twice. */
static void on_switch(struct timeline *timeline, const struct perf_event_header *record, u32 cpu,
		      u32 pid, u32 tid, u64 time_ns)
{
	struct perf_thread *thread = timeline_find(timeline, tid);

	if (timeline->blind_ns)
		return;
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		thread = thread_on(timeline, cpu, pid, tid, time_ns);
		if (thread)
			switch_in(timeline, thread, cpu, time_ns);
		return;
	}
	if (thread && thread->state != THREAD_RUNNING && !thread->is_guess)
		return;
	thread = running_thread(timeline, cpu, pid, tid, time_ns);
	if (!thread)
		return;
	/* A CPU's own clock runs on. */
	if (targets_are_named(timeline->attachment->setup.targets) &&
	    timeline->attachment->setup.mode != MODE_OFFCPU) {
		timeline->stats.cost_ns += timeline->cost.timer_ns;
		timeline->stats.switch_cost_ns += timeline->cost.timer_ns;
	}
	switch_out(timeline, thread, record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, time_ns);
}

static void on_fork(struct timeline *timeline, struct cursor *body, u32 cpu, u64 time_ns)
{
	u32 pid = cursor_fixed(body, 4), parent_pid = cursor_fixed(body, 4),
	    tid = cursor_fixed(body, 4);
	struct perf_thread *parent =
		running_thread(timeline, cpu, parent_pid, cursor_fixed(body, 4), time_ns);
	struct perf_thread *thread = timeline_find(timeline, tid);
	const struct source_targets *targets = timeline->attachment->setup.targets;

	if (!tid || targets->kind == TARGET_THREADS ||
	    (targets->no_inherit && targets_are_named(targets) && pid == tid))
		return;
	if (pid == tid)
		interpreted_processes_renew(timeline->interpreted, pid, parent_pid, time_ns);
	if (thread) {
		/* Either /proc has told of it already, or its namesake's end went unseen. */
		thread->is_wanted = false;
		census_remove(timeline, thread, time_ns);
	}
	if (!parent)
		return;
	thread = timeline_add(timeline, pid, tid, parent->comm, parent->is_kernel, time_ns);
	thread->cpu = cpu;
	thread->root = parent->root;
	wait_begin(timeline, thread, THREAD_RUNNABLE, time_ns);
}

static void on_exit_of(struct timeline *timeline, struct perf_thread *thread, u64 time_ns)
{
	struct perf_thread *successor;
	u32 pid = thread->pid;
	struct thread_stat stat;

	thread->is_exiting = true;
	if (!targets_are_named(timeline->attachment->setup.targets))
		return;
	census_remove(timeline, thread, time_ns);
	/* The kernel takes the events off a process that execs a set-uid program, and calls that an exit. */
	if (thread->tid != pid || !thread_read_stat(pid, &stat) || stat.is_exiting)
		return;
	map_set(&timeline->attachment->left_out, pid, EPERM);
	successor = census_add(timeline, pid, pid, time_ns);
	if (successor)
		successor->offsets.running_ns = thread->offsets.running_ns + thread->clocked_ns;
}

static void on_name(struct timeline *timeline, struct cursor *body, bool is_exec, u32 cpu,
		    u64 time_ns)
{
	u32 pid = cursor_fixed(body, 4), tid = cursor_fixed(body, 4);
	struct perf_thread *thread = is_exec ? running_thread(timeline, cpu, pid, tid, time_ns) :
					       timeline_find(timeline, tid);
	const char *name = cursor_string(body);

	if (!thread)
		return;
	if (is_exec) {
		running_release(timeline, thread, time_ns, true);
		interpreted_processes_renew(timeline->interpreted, pid, 0, time_ns);
		thread->is_exiting = false;
	}
	memset(thread->comm, 0, COMM_SIZE);
	memcpy(thread->comm, name, strnlen(name, COMM_SIZE - 1));
}

static void on_schedule(struct record_reader *reader, const struct perf_event_header *record,
			u32 cpu, u64 time_ns)
{
	struct cursor body = cursor_over(record + 1, record->size - sizeof(*record));
	const u32 *ids = (const u32 *)((const u8 *)record + record->size - 2 * sizeof(u64));
	struct timeline *timeline = reader->timeline;
	struct perf_thread *thread;

	switch (record->type) {
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		on_switch(timeline, record, cpu, ids[0], ids[1], time_ns);
		break;
	case PERF_RECORD_FORK:
		on_fork(timeline, &body, cpu, time_ns);
		break;
	case PERF_RECORD_EXIT:
		thread = timeline_find(timeline, ids[1]) ?
				 running_thread(timeline, cpu, ids[0], ids[1], time_ns) :
				 NULL;
		if (thread)
			on_exit_of(timeline, thread, time_ns);
		break;
	case PERF_RECORD_COMM:
		on_name(timeline, &body, record->misc & PERF_RECORD_MISC_COMM_EXEC, cpu, time_ns);
		break;
	default:
		break;
	}
}

static bool is_in_softirq(const struct record_reader *reader, const struct taken_stack *stack)
{
	for (u32 i = 0; i < stack->nr_kernel; i++) {
		if (stack->kernel[i] >= reader->softirq_start &&
		    stack->kernel[i] < reader->softirq_end)
			return true;
	}
	return false;
}

/* Of an idle CPU, of a thread outside our PID namespace, or of one in the last of its exit. */
static void on_sample_without_thread(struct record_reader *reader, const struct perf_sample *sample,
				     u32 cpu, u64 weight_ns, u64 time_ns)
{
	struct source_stats *stats = &reader->timeline->stats;
	struct raw_sample raw = { .time_ns = time_ns, .weight_ns = weight_ns, .cpu = cpu };
	struct raw_loss loss = { time_ns, time_ns, .running_ns = weight_ns,
				 .is_unseen = sample->tid };

	if (!sample->tid && sample->stack.user_stack != RAW_USER_NONE) {
		stats->hidden++;
		stats->hidden_ns += weight_ns;
	} else if (sample->tid || is_in_softirq(reader, &sample->stack)) {
		snprintf(raw.comm, COMM_SIZE, "swapper/%u", cpu % MAX_CPUS);
		if (sample->tid ||
		    !outbox_put_sample(reader->timeline->outbox, &raw, &sample->stack))
			ledger_lose(reader->timeline, &reader->timeline->nobody, loss);
	} else {
		return;
	}
	stats->cpu_ns += weight_ns;
}

static void on_stack(struct record_reader *reader, const struct perf_event_header *record, u32 cpu,
		     u64 time_ns)
{
	struct timeline *timeline = reader->timeline;
	struct perf_thread *thread = *timeline_running(timeline, cpu);
	struct perf_sample sample;
	struct clock_info clock;
	bool is_switch;

	/* The gap that this record may end is still marked. */
	if (thread && record->type == PERF_RECORD_LOST)
		ledger_clock(timeline, thread, time_ns);
	timeline->was_throttled |= record->type == PERF_RECORD_THROTTLE;
	if (record->type != PERF_RECORD_SAMPLE || !perf_sample_parse(record, &sample))
		return;
	is_switch = sample.period == 1;
	clock = attachment_clock(timeline->attachment, sample.event);
	thread = running_thread(timeline, cpu, sample.pid, sample.tid, time_ns);
	if (!thread && !is_switch)
		on_sample_without_thread(reader, &sample, cpu, clock.weight_ns, time_ns);
	if (!thread || !thread->is_wanted)
		return;
	timeline->stats.cost_ns += timeline->cost.sample_ns;
	timeline->stats.switch_cost_ns += is_switch ? timeline->cost.sample_ns : 0;
	if (thread->is_exiting && !thread->is_kernel && !sample.stack.size)
		sample.stack.user_stack = RAW_USER_EXEC_OR_EXIT;
	if (is_switch && !timeline->blind_ns)
		wait_take_stack(thread, &sample.stack);
	if (is_switch)
		return;
	timeline->stats.stretched += clock.weight_ns > reader->asked_period_ns;
	running_take_sample(timeline, thread, &sample, clock, time_ns);
}

static void on_wakeup(struct record_reader *reader, u32 cpu, const struct perf_event_header *record,
		      u64 time_ns)
{
	struct perf_thread *thread;
	struct wakeup wakeup;

	if (!wakeups_parse(&reader->wakeups, cpu, record, &wakeup))
		return;
	thread = timeline_find(reader->timeline, wakeup.tid);
	if (thread)
		wait_note_wakeup(thread, &wakeup, time_ns);
}

/* A ring's gap is marked after the record before it, and so is found at the next one of any ring. */
static void notice_gap(struct timeline *timeline, const struct perf_ring *ring)
{
	if (ring && ring->kind == RING_SCHEDULE && ring->gap_ns && !timeline->blind_ns)
		timeline->blind_ns = max_u64(ring->gap_ns, timeline->stats.end_ns);
}

static void on_record(void *context, const struct perf_ring *ring,
		      const struct perf_event_header *record, u64 time_ns)
{
	struct record_reader *reader = context;

	notice_gap(reader->timeline, reader->last_ring);
	reader->last_ring = ring;
	if (reader->watcher && ring->kind == RING_SCHEDULE && record->type != PERF_RECORD_SWITCH)
		watcher_feed(reader->watcher, record, time_ns);
	/* What came before the start is in the state that /proc has given. */
	if (time_ns < reader->timeline->stats.start_ns)
		return;
	if (ring->kind == RING_WAKEUPS) {
		on_wakeup(reader, ring->cpu, record, time_ns);
		return;
	}
	reader->last_ns = time_ns;
	if (ring->kind == RING_SCHEDULE)
		on_schedule(reader, record, ring->cpu, time_ns);
	else
		on_stack(reader, record, ring->cpu, time_ns);
}

void records_read(struct record_reader *reader, u64 until_ns)
{
	struct timeline *timeline = reader->timeline;
	struct perf_rings *rings = &timeline->attachment->rings.all;

	perf_rings_read(rings, until_ns, on_record, reader);
	reader->last_ring = NULL;
	array_for_each(ring, rings)
		notice_gap(timeline, *ring);
	array_for_each(thread, &timeline->running) {
		if (*thread)
			ledger_clock(timeline, *thread, until_ns);
	}
	if (timeline->blind_ns)
		census_recover(timeline, until_ns);
	array_for_each(ring, rings)
		perf_ring_end_gap(*ring);
	timeline->stats.end_ns = until_ns;
}
