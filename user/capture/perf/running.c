// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/running.h"

#include "base/clock.h"
#include "capture/perf/ledger.h"

/* After a thread has run for longer than this, its frames say little about the sample. */
#define OLDEST_SAMPLE_NS (10 * NS_PER_MS)

static void send(struct timeline *timeline, struct perf_thread *thread, struct raw_sample *raw,
		 const struct taken_stack *stack)
{
	u64 weight_ns = raw->weight_ns + raw->missed_ns;

	if (!timeline_send(timeline, thread, raw, stack))
		ledger_lose(timeline, thread,
			    (struct raw_loss){ max_u64(earlier_by(raw->time_ns, weight_ns),
						       timeline->stats.start_ns),
					       raw->time_ns, .running_ns = weight_ns });
}

static void release_first(struct timeline *timeline, struct perf_thread *thread,
			  const struct hrs_interp_stack *section)
{
	struct held_sample *held = thread->held.items;
	struct hrs_interp_stack unread;

	if (!section && !thread->walk.memory.is_refused) {
		unread = walks_unread(&held->process);
		section = &unread;
	}
	held->raw.interpreted = section;
	held->raw.flags |= RAW_INTERPRETED_LATE;
	held->raw.late = thread->walk.late;
	if (!held->is_watched)
		memset(held->raw.late.unchanged, 0, sizeof(held->raw.late.unchanged));
	send(timeline, thread, &held->raw, &held->stack.taken);
	array_free(&held->stack.room);
	array_drop_first(&thread->held, 1);
}

void running_release(struct timeline *timeline, struct perf_thread *thread, u64 time_ns,
		     bool run_ends)
{
	bool is_read = thread->walk.ended_ns && thread->walk.ended_ns < time_ns;

	while (thread->held.count && (is_read || run_ends))
		release_first(timeline, thread,
			      is_read ? thread_walk_section(&thread->walk) : NULL);
}

void running_read(struct timeline *timeline, struct perf_thread *thread)
{
	struct held_sample *newest = &thread->held.items[thread->held.count - 1];

	if (thread->walk.ended_ns)
		return;
	newest->is_watched = true;
	walks_watch_stack(timeline->walks, &thread->walk, &newest->stack.taken);
	timeline_walk(timeline, thread, WALK_RUNNING);
	thread->walk.memory.window.size = 0;
}

static void hold(struct timeline *timeline, struct perf_thread *thread,
		 const struct raw_sample *raw, const struct taken_stack *stack,
		 const struct interpreted_process *process)
{
	while (thread->held.count &&
	       thread->clocked_ns - thread->held.items->clocked_ns > OLDEST_SAMPLE_NS)
		release_first(timeline, thread, NULL);
	if (!thread->held.count)
		thread->walk.ended_ns = 0;
	array_push(&thread->held, (struct held_sample){ *raw, .process = *process,
							.clocked_ns = thread->clocked_ns });
	stack_keep(&thread->held.items[thread->held.count - 1].stack, stack);
	timeline_to_read(timeline, thread);
}

/* A late clock fires once, and skips the rest. In a hidden kernel, that looks like system time. */
static u64 periods_missed(const struct timeline *timeline, const struct perf_thread *thread,
			  u64 period_ns, u64 time_ns)
{
	if (!timeline->attachment->access.sees_kernel || timeline->blind_ns)
		return 0;
	return earlier_by(earlier_by(time_ns, thread->sampled_ns) / period_ns,
			  timeline->attachment->setup.no_jitter ? 1 : NR_CLOCKS);
}

void running_take_sample(struct timeline *timeline, struct perf_thread *thread,
			 const struct perf_sample *sample, struct clock_info clock, u64 time_ns)
{
	struct raw_sample raw = { .time_ns = time_ns,
				  .weight_ns = clock.weight_ns,
				  .cpu = thread->cpu };
	struct interpreted_process process;

	if (clock.root && clock.root < thread->root)
		return;
	thread->root = max_u64(thread->root, clock.root);
	ledger_clock(timeline, thread, time_ns);
	raw.missed_ns =
		periods_missed(timeline, thread, clock.weight_ns, time_ns) * clock.weight_ns;
	thread->sampled_ns = time_ns;
	timeline->stats.samples++;
	timeline->stats.missed += raw.missed_ns / clock.weight_ns;
	ledger_owe(timeline, thread, -(s64)(raw.weight_ns + raw.missed_ns));

	running_release(timeline, thread, time_ns, false);
	if (sample->stack.user_stack == RAW_USER_NO_TABLE &&
	    interpreted_processes_find(timeline->interpreted, thread->pid, time_ns, &process))
		hold(timeline, thread, &raw, &sample->stack, &process);
	else
		send(timeline, thread, &raw, &sample->stack);
}
