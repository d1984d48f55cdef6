// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/timeline.h"

#include "base/clock.h"

/* An embedded interpreter is found on a stack. Looking at every one would cost more than it gains. */
#define FEEDBACK_EVERY 16

void thread_destroy(struct perf_thread *thread)
{
	array_for_each(held, &thread->held)
		array_free(&held->stack.room);
	array_free(&thread->held);
	array_free(&thread->stack.room);
	thread_walk_free(&thread->walk);
	free(thread);
}

void timeline_deinit(struct timeline *timeline)
{
	map_for_each(slot, &timeline->by_tid)
		thread_destroy(slot->pointer);
	array_for_each(thread, &timeline->retired)
		thread_destroy(*thread);
	cpu_totals_free(&timeline->totals);
	map_free(&timeline->by_tid);
	map_free(&timeline->kind_by_stack);
	array_free(&timeline->retired);
	array_free(&timeline->running);
	array_free(&timeline->to_read);
	walks_destroy(timeline->walks);
}

static bool is_wanted(const struct source_targets *targets, u32 pid, bool is_kernel)
{
	if (targets->kind == TARGET_USER_THREADS || targets->kind == TARGET_KERNEL_THREADS)
		return is_kernel == (targets->kind == TARGET_KERNEL_THREADS);
	array_for_each(named, &targets->processes) {
		if (*named == pid)
			return true;
	}
	return !targets_are_named(targets) || !targets->no_inherit;
}

struct perf_thread *timeline_add(struct timeline *timeline, u32 pid, u32 tid, const char *comm,
				 bool is_kernel, u64 time_ns)
{
	struct perf_thread *thread = xcalloc(1, sizeof(*thread));

	thread->pid = pid;
	thread->tid = tid;
	memcpy(thread->comm, comm, COMM_SIZE);
	thread->is_kernel = is_kernel;
	thread->is_wanted = is_wanted(timeline->attachment->setup.targets, pid, is_kernel);
	thread->state = THREAD_RUNNABLE;
	thread->since_ns = time_ns;
	thread->waited_ns = hash_u64(timeline->seed + tid) >> 8;
	map_set_pointer(&timeline->by_tid, tid, thread);
	timeline->has_begun = true;
	return thread;
}

struct perf_thread **timeline_running(struct timeline *timeline, u32 cpu)
{
	while (timeline->running.count <= cpu)
		array_push(&timeline->running, NULL);
	return &timeline->running.items[cpu];
}

void timeline_take_off_cpu(struct timeline *timeline, const struct perf_thread *thread)
{
	if (*timeline_running(timeline, thread->cpu) == thread)
		*timeline_running(timeline, thread->cpu) = NULL;
}

void timeline_retire(struct timeline *timeline, struct perf_thread *thread)
{
	struct exited_thread *exited =
		&timeline->exited[timeline->nr_exited++ % ARRAY_SIZE(timeline->exited)];

	exited->tid = thread->tid;
	memcpy(exited->comm, thread->comm, COMM_SIZE);
	timeline_take_off_cpu(timeline, thread);
	map_remove(&timeline->by_tid, thread->tid);
	map_remove(&timeline->attachment->left_out, thread->tid);
	array_free(&thread->stack.room);
	thread_walk_free(&thread->walk);
	array_push(&timeline->retired, thread);
}

const struct perf_ring *timeline_stacks_ring(const struct timeline *timeline, u32 cpu)
{
	const struct cpu_rings *rings = &timeline->attachment->rings;

	return cpu < rings->by_cpu.count ? rings->by_cpu.items[cpu].stacks : NULL;
}

void timeline_to_read(struct timeline *timeline, struct perf_thread *thread)
{
	if (!thread->is_to_read)
		array_push(&timeline->to_read, thread->tid);
	thread->is_to_read = true;
}

void timeline_walk(struct timeline *timeline, struct perf_thread *thread, enum walk_kind kind)
{
	struct interpreted_process process;

	thread->walk.section.count = 0;
	thread->walk.ended_ns = monotonic_ns();
	if (interpreted_processes_find(timeline->interpreted, thread->pid, thread->walk.ended_ns,
				       &process) &&
	    !walks_read(timeline->walks, &thread->walk, thread->pid, thread->tid, &process, kind))
		interpreted_processes_refuse(timeline->interpreted, thread->pid, &process);
}

bool timeline_send(struct timeline *timeline, struct perf_thread *thread, struct raw_sample *sample,
		   const struct taken_stack *stack)
{
	sample->pid = thread->pid;
	sample->tid = thread->tid;
	memcpy(sample->comm, thread->comm, COMM_SIZE);
	if (thread->nr_sent++ % FEEDBACK_EVERY == 0)
		sample->flags |= RAW_WANTS_FEEDBACK;
	if (!outbox_put_sample(timeline->outbox, sample, stack))
		return false;
	if (sample->interpreted)
		walks_note_sent(timeline->walks, sample->interpreted, sample->time_ns);
	return true;
}
