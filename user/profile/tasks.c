// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/tasks.h"

#include <string.h>

/* The host's name is interned. The idle task has the same ids as the unknown thread. */
static u64 key_of(const char *host, const struct thread *thread)
{
	return hash_u64((uintptr_t)host + thread_is_unknown(thread)) +
	       ((u64)thread->pid << 32 | thread->tid);
}

static const char *host_of(const struct profile *profile, const struct trace *trace)
{
	return profile->sources.items[trace->source].host;
}

static const struct thread *thread_of(const struct profile *profile, const struct trace *trace)
{
	return &profile->sources.items[trace->source].recording->threads.items[trace->thread];
}

static u64 key_of_trace(const struct profile *profile, const struct trace *trace)
{
	u64 key = key_of(host_of(profile, trace), thread_of(profile, trace));

	return trace_is_of_tasks(trace) ? hash_u64(key + trace->is_idle_task) : key;
}

static void gather(struct profile *profile, struct map *task_of)
{
	array_for_each(trace, &profile->traces) {
		const struct thread *thread = thread_of(profile, trace);
		u64 key = key_of_trace(profile, trace);
		u32 number = map_get(task_of, key);

		if (!number) {
			array_push(&profile->tasks, (struct task){ .pid = thread->pid,
								   .tid = thread->tid,
								   .host = host_of(profile, trace),
								   .key = key });
			number = profile->tasks.count;
			map_set(task_of, key, number);
		}

		struct task *task = &profile->tasks.items[number - 1];

		if (trace_is_of_tasks(trace)) {
			task->is_parked = true;
			task->idle = trace->is_idle_task;
			task->name = trace_thread_name(profile, trace);
		}
		tally_add_trace(&task->all, &trace->tally);
		task->ns[trace->state] += trace->tally.ns;
		task->heaviest_trace_ns = max_u64(task->heaviest_trace_ns, trace->tally.ns);
	}
}

/* By time and not by the order in the file, which is that of the CPUs' rings. */
static void give_last_names(struct profile *profile, const struct map *task_of)
{
	u64 *named_ns = xcalloc(profile->tasks.count, sizeof(*named_ns));

	array_for_each(source, &profile->sources) {
		for (size_t i = 0; i < source->threads.count; i++) {
			const struct thread *thread = &source->recording->threads.items[i];
			u64 until_ns = source->threads.items[i].named_until_ns;
			u32 number = map_get(task_of, key_of(source->host, thread));

			if (!number || !until_ns || until_ns < named_ns[number - 1])
				continue;
			named_ns[number - 1] = until_ns;

			u32 site = profile_thread_site(profile, thread);

			profile->tasks.items[number - 1].name =
				symbol_at(&profile->symbols, site)->label;
		}
	}
	free(named_ns);
}

/*
 * Idle is relative: where every thread hangs, that is the answer and none is set aside. Running
 * time tells the busy from the rest; without it, the number of waits does.
 */
static void find_idle(struct profile *profile)
{
	u64 most_ns = 0, most_samples = 0;
	bool has_busy = false;

	array_for_each(task, &profile->tasks) {
		if (task->is_parked)
			continue;
		most_ns = max_u64(most_ns, task->ns[STATE_RUNNING]);
		most_samples = max_u64(most_samples, task->all.samples);
	}
	array_for_each(task, &profile->tasks) {
		u64 running_ns = task->ns[STATE_RUNNING];
		bool parked = running_ns + task_runnable_ns(task) < task->all.ns / 100 &&
			      task->heaviest_trace_ns >= task->all.ns - task->all.ns / 20;
		bool outdone = running_ns + profile->header.period_ns <= most_ns / 10 ||
			       task->all.samples <= most_samples / 10;

		if (task->is_parked)
			continue;
		task->idle = parked && outdone;
		has_busy |= !task->idle;
	}
	array_for_each(task, &profile->tasks) {
		task->idle &= has_busy || task->is_parked;
		profile->nr_idle += task->idle;
	}
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	if (a->idle != b->idle)
		return a->idle - b->idle;
	if (a->ns[STATE_RUNNING] != b->ns[STATE_RUNNING])
		return compare_u64(b->ns[STATE_RUNNING], a->ns[STATE_RUNNING]);
	if (a->all.samples != b->all.samples)
		return compare_u64(b->all.samples, a->all.samples);
	return a->tid != b->tid ? compare_u64(a->tid, b->tid) : strcmp(a->host, b->host);
}

void tasks_build(struct profile *profile)
{
	struct map task_of = { 0 };

	gather(profile, &task_of);
	give_last_names(profile, &task_of);
	if (!profile->view->include_idle)
		find_idle(profile);
	array_sort(&profile->tasks, compare_tasks);
	array_for_each(task, &profile->tasks)
		map_set(&task_of, task->key, task - profile->tasks.items + 1);
	array_for_each(trace, &profile->traces)
		trace->task = map_get(&task_of, key_of_trace(profile, trace)) - 1;
	map_free(&task_of);
}
