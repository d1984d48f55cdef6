// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/history.h"

#include "base/clock.h"
#include "profile/tasks.h"

/* A recording keeps a wait's start and its length in whole microseconds. */
#define ROUNDING_NS (2 * NS_PER_US)
/* In periods. perf's clocks can leave a gap of nearly two, and go by CPU time. */
#define FARTHEST_RUNNING_SAMPLE 4
#define LATEST_TIMER_NS (50 * NS_PER_US)

void history_free(struct history *history)
{
	for (u32 i = 0; i < history->nr_sources; i++)
		free(history->actor_of[i]);
	array_free(&history->spans);
	array_free(&history->actors);
	array_free(&history->cpus);
	map_free(&history->cpu_of);
	free(history->processes);
	free(history->is_recorded);
	free(history->actor_of);
	free(history->order);
	*history = (struct history){ 0 };
}

static u32 number_of(struct map *numbers, u64 key)
{
	if (!map_get(numbers, key))
		map_set(numbers, key, numbers->count + 1);
	return map_get(numbers, key) - 1;
}

/* Returns the number of processes. */
static size_t find_actors(struct history *history, const struct profile *profile)
{
	struct map actors = { 0 }, processes = { 0 };
	size_t count;

	history->actor_of = xcalloc(profile->sources.count, sizeof(*history->actor_of));
	array_for_each(source, &profile->sources) {
		u32 *actor_of = xcalloc(source->recording->threads.count, sizeof(*actor_of));

		history->actor_of[history->nr_sources++] = actor_of;
		array_for_each(thread, &source->recording->threads) {
			*actor_of = number_of(&actors, task_key(source->host, thread));
			if (*actor_of++ < history->actors.count)
				continue;
			array_push(&history->actors,
				   (struct actor){ .process = number_of(
							   &processes, process_key(source->host,
										   thread->pid)) });
		}
	}
	count = processes.count;
	map_free(&actors);
	map_free(&processes);
	return count;
}

static void file_under(struct history *history, struct actor *actor, const struct span *span)
{
	if (history->order)
		history->order[actor->first + actor->count] =
			(struct keyed){ span->from_ns, span - history->spans.items };
	actor->count++;
}

static struct actor *cpu_of(struct history *history, const struct span *span)
{
	u32 number = number_of(&history->cpu_of, (u64)span->source << 32 | span->cpu);

	if (number == history->cpus.count)
		array_push(&history->cpus, (struct actor){ 0 });
	return &history->cpus.items[number];
}

/* Without an order to fill, it only counts. */
static void file_spans(struct history *history)
{
	array_for_each(span, &history->spans) {
		struct actor *actor =
			&history->actors.items[history_actor(history, span->source, span->thread)];

		history->is_recorded[actor->process] = true;
		if (span->flags & SAMPLE_LOST)
			continue;
		file_under(history, actor, span);
		if (span->state == STATE_RUNNING)
			file_under(history, cpu_of(history, span), span);
		if (span->flags & SAMPLE_HOLDS_INTERPRETER_LOCK)
			file_under(history, &history->processes[actor->process], span);
	}
}

static size_t make_room(struct actor *actors, size_t count, size_t first)
{
	for (size_t i = 0; i < count; i++) {
		actors[i].first = first;
		first += actors[i].count;
		actors[i].count = 0;
	}
	return first;
}

static void sort_each(struct history *history, const struct actor *actors, size_t count)
{
	for (size_t i = 0; i < count; i++)
		radix_sort(history->order + actors[i].first, actors[i].count);
}

void history_index(struct history *history, const struct profile *profile)
{
	size_t nr_processes = find_actors(history, profile), size;

	history->processes = xcalloc(nr_processes, sizeof(*history->processes));
	history->is_recorded = xcalloc(nr_processes, sizeof(*history->is_recorded));
	file_spans(history);
	size = make_room(history->actors.items, history->actors.count, 0);
	size = make_room(history->processes, nr_processes, size);
	size = make_room(history->cpus.items, history->cpus.count, size);
	history->order = xcalloc(size + 1, sizeof(*history->order));
	file_spans(history);
	sort_each(history, history->actors.items, history->actors.count);
	sort_each(history, history->processes, nr_processes);
	sort_each(history, history->cpus.items, history->cpus.count);
}

/* UINT64_MAX if it is too far to stand for that time. */
static u64 distance(const struct span *span, u64 time_ns, u64 period_ns)
{
	u64 ns = time_ns < span->from_ns ? span->from_ns - time_ns :
					   earlier_by(time_ns, span->to_ns);
	u64 reach_ns = span->state == STATE_RUNNING ?
			       FARTHEST_RUNNING_SAMPLE * max_u64(span->weight_ns, period_ns) :
			       ROUNDING_NS;

	return ns <= reach_ns ? ns : UINT64_MAX;
}

/* A timer fires a little after its instant, so the nearest running sample is that instant's. */
const struct span *history_at(const struct history *history, const struct actor *actor, u64 time_ns,
			      u64 period_ns)
{
	const struct keyed *order = history->order + actor->first;
	size_t next = keyed_after(order, actor->count, time_ns);
	const struct span *before = next ? &history->spans.items[order[next - 1].value] : NULL;
	u64 back_ns = before ? distance(before, time_ns, period_ns) : UINT64_MAX;

	if (back_ns && next < actor->count) {
		const struct span *after = &history->spans.items[order[next].value];

		if (distance(after, time_ns, period_ns) < back_ns)
			return after;
	}
	return back_ns == UINT64_MAX ? NULL : before;
}

/* Only a preempted thread is known to wait for the CPU that it left. A woken one may get another. */
const struct span *history_preemptor(const struct history *history, const struct span *runnable,
				     u64 time_ns, const struct recording_header *header)
{
	u32 actor = history_actor(history, runnable->source, runnable->thread);
	u32 cpu = map_get(&history->cpu_of, (u64)runnable->source << 32 | runnable->cpu);
	u64 reach_ns = header->grid_seed ? LATEST_TIMER_NS : header->period_ns;
	const struct span *other;

	if (runnable->state != STATE_RUNNABLE || !(runnable->flags & SAMPLE_PREEMPTED) || !cpu)
		return NULL;
	other = history_at(history, &history->cpus.items[cpu - 1], time_ns, header->period_ns);
	return other && distance(other, time_ns, header->period_ns) <= reach_ns &&
			       history_actor(history, other->source, other->thread) != actor ?
		       other :
		       NULL;
}
