// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/tasks.h"

#include <string.h>

#include "profile/own_code.h"
#include "profile/wait_class.h"

/* The idle task has the same ids as the unknown thread. */
u64 task_key(const char *host, const struct thread *thread)
{
	return hash_u64((uintptr_t)host + thread_is_unknown(thread)) +
	       ((u64)thread->pid << 32 | thread->tid);
}

const char *process_title(const struct profile *profile, const char *host, u32 pid)
{
	return map_get_pointer(&profile->titles, process_key(host, pid));
}

/* A process has the title that its latest thread was written with. */
static void gather_titles(struct profile *profile)
{
	array_for_each(source, &profile->sources) {
		array_for_each(thread, &source->recording->threads) {
			u64 key = process_key(source->host, thread->pid);

			if (thread->title)
				map_set_pointer(&profile->titles, key,
						symbols_clean(&profile->symbols, thread->title));
			else
				map_remove(&profile->titles, key);
		}
	}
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
	u64 key = task_key(host_of(profile, trace), thread_of(profile, trace));

	return trace_is_of_tasks(trace) ? hash_u64(key + trace->is_idle_task) : key;
}

/* So that dividing traces by their causes leaves it as it was who is idle. */
static u64 *sum_by_origin(const struct profile *profile)
{
	size_t count = 1;
	u64 *sums;

	array_for_each(trace, &profile->traces)
		count = max_u64(count, trace->origin + 1);
	sums = xcalloc(count, sizeof(*sums));
	array_for_each(trace, &profile->traces)
		sums[trace->origin] += trace->tally.ns;
	return sums;
}

static struct task *holder_of(struct profile *profile, const struct map *task_of,
			      const struct trace *trace)
{
	const struct recording *recording = profile->sources.items[trace->source].recording;
	u32 number =
		trace->holder ?
			map_get(task_of, task_key(host_of(profile, trace),
						  &recording->threads.items[trace->holder - 1])) :
			0;

	return number ? &profile->tasks.items[number - 1] : NULL;
}

/* Threads that read one file in one place take whatever work comes. */
static void find_clients(struct profile *profile, const struct trace *const *answered, size_t count)
{
	struct map readers = { 0 };

	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < count; i++) {
			const struct trace *trace = answered[i];
			u64 key = hash_u64((uintptr_t)trace->object) + trace->stack;

			if (!pass)
				map_set(&readers, key, map_get(&readers, key) + 1);
			else if (!trace->object || trace->has_many_objects ||
				 map_get(&readers, key) == 1)
				profile->tasks.items[trace->task].is_held_up = true;
		}
	}
	map_free(&readers);
}

/* It clears the sums that it has looked at. */
static void find_held_up(struct profile *profile, const struct map *task_of, u64 *ns_of_origin)
{
	ARRAY(const struct trace *) answered = { 0 };
	bool *own = own_code_find(profile);

	array_for_each(trace, &profile->traces) {
		struct task *task = &profile->tasks.items[trace->task], *holder;
		u64 ns = ns_of_origin[trace->origin];

		ns_of_origin[trace->origin] = 0;
		if (ns <= task->all.ns / 100)
			continue;
		holder = holder_of(profile, task_of, trace);
		if (trace_awaits_lock(profile, trace, own)) {
			task->is_held_up |= ns == task->heaviest_trace_ns;
			if (holder)
				holder->is_held_up = true;
		} else if (holder && trace->was_woken && trace->state == STATE_IO_WAIT &&
			   ns == task->heaviest_trace_ns) {
			array_push(&answered, trace);
		}
	}
	find_clients(profile, answered.items, answered.count);
	array_free(&answered);
	free(own);
}

static void gather(struct profile *profile, struct map *task_of)
{
	u64 *ns_of_origin = sum_by_origin(profile);

	array_for_each(trace, &profile->traces) {
		const struct thread *thread = thread_of(profile, trace);
		u64 key = key_of_trace(profile, trace);
		u32 number = map_get(task_of, key);

		if (!number) {
			array_push(&profile->tasks,
				   (struct task){ .pid = thread->pid,
						  .tid = thread->tid,
						  .host = host_of(profile, trace),
						  .title = process_title(profile,
									 host_of(profile, trace),
									 thread->pid),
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
		task->heaviest_trace_ns =
			max_u64(task->heaviest_trace_ns, ns_of_origin[trace->origin]);
		trace->task = number - 1;
	}
	if (profile->header.mode != MODE_CPU)
		find_held_up(profile, task_of, ns_of_origin);
	free(ns_of_origin);
}

/* By time and not by the order in the file, which is that of the CPUs' rings. */
static void give_last_names(struct profile *profile, const struct map *task_of)
{
	u64 *named_ns = xcalloc(profile->tasks.count, sizeof(*named_ns));

	array_for_each(source, &profile->sources) {
		for (size_t i = 0; i < source->threads.count; i++) {
			const struct thread *thread = &source->recording->threads.items[i];
			u64 until_ns = source->threads.items[i].named_until_ns;
			u32 number = map_get(task_of, task_key(source->host, thread));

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
		task->idle = parked && outdone && !task->is_held_up;
		has_busy |= !task->idle;
	}
	array_for_each(task, &profile->tasks) {
		task->idle &= has_busy || task->is_parked;
		profile->nr_idle += task->idle;
	}
}

/* A process that has no title goes by its first thread, or else by any. */
static void name_processes(struct profile *profile)
{
	struct map name_of = { 0 };

	array_for_each(task, &profile->tasks) {
		u64 key = process_key(task->host, task->pid);

		if (task->pid == task->tid || !map_get(&name_of, key))
			map_set_pointer(&name_of, key, task->title ?: task->name ?: "");
	}
	array_for_each(task, &profile->tasks) {
		const char *name = map_get_pointer(&name_of, process_key(task->host, task->pid));
		char *label = xasprintf("%u %s", task->pid, name);

		task->process_site = symbols_mark(&profile->symbols, SYMBOL_THREAD, label);
		free(label);
	}
	map_free(&name_of);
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

	gather_titles(profile);
	gather(profile, &task_of);
	give_last_names(profile, &task_of);
	name_processes(profile);
	if (!profile->view->include_idle)
		find_idle(profile);
	array_sort(&profile->tasks, compare_tasks);
	array_for_each(task, &profile->tasks)
		map_set(&task_of, task->key, task - profile->tasks.items + 1);
	array_for_each(trace, &profile->traces)
		trace->task = map_get(&task_of, key_of_trace(profile, trace)) - 1;
	map_free(&task_of);
}
