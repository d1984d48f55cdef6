// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/profile.h"

#include <stdio.h>

#include "profile/parked.h"
#include "profile/path.h"
#include "profile/sources.h"
#include "profile/tasks.h"

#define TRACE_FLAGS ((u16) ~(SAMPLE_OPEN | SAMPLE_TASK_WOKE))

void profile_init(struct profile *profile, const struct view *view)
{
	*profile = (struct profile){ .view = view };
	symbols_init(&profile->symbols, view);
}

void profile_deinit(struct profile *profile)
{
	array_for_each(source, &profile->sources) {
		array_free(&source->threads);
		free(source->sites_of_frame);
	}
	parked_free(profile);
	array_free(&profile->sources);
	array_free(&profile->traces);
	array_free(&profile->events);
	array_free(&profile->tasks);
	array_free(&profile->notes);
	map_free(&profile->trace_of);
	arena_free(&profile->batches);
	symbols_deinit(&profile->symbols);
}

static bool has_memory(struct profile *profile)
{
	u64 used = profile->events.capacity * sizeof(struct event) +
		   profile->traces.capacity * sizeof(struct trace) +
		   profile->trace_of.capacity * sizeof(struct map_slot) +
		   profile->symbols.sites.capacity * sizeof(struct site) + profile->batches.total +
		   profile->symbols.strings.arena.total;

	if (unlikely(used > profile->memory_limit)) {
		u64 size = 0;

		array_for_each(source, &profile->sources)
			size += source->recording->size;
		profile->memory_limit = recording_memory_limit(size);
		profile->too_large |= used > profile->memory_limit;
	}
	return !profile->too_large;
}

/* Keeps the part of a wait that lies within --time. Returns false if there is none. */
static bool clip(const struct profile *profile, struct event *event)
{
	u64 from_ns = max_u64(event->time_ns, profile->from_ns);
	u64 to_ns = min_u64(event->time_ns + event->duration_ns, profile->to_ns);

	if (!event->duration_ns)
		return event->time_ns >= profile->from_ns && event->time_ns < profile->to_ns;
	if (to_ns <= from_ns)
		return false;
	event->weight_ns =
		(unsigned __int128)event->weight_ns * (to_ns - from_ns) / event->duration_ns;
	event->time_ns = from_ns;
	event->duration_ns = to_ns - from_ns;
	return true;
}

static u32 trace_of(struct profile *profile, u32 source, const struct sample *sample)
{
	u32 waker = profile->view->wakers ? sample->waker : 0;
	u16 flags = sample->flags & TRACE_FLAGS;
	u64 key = ((u64)sample->thread << 32 | sample->stack) +
		  hash_u64((u64)waker << 32 | source << 20 | sample->state << 16 | flags);

	for (u32 found; (found = map_get(&profile->trace_of, key)); key++) {
		const struct trace *trace = &profile->traces.items[found - 1];

		if (trace->stack == sample->stack && trace->thread == sample->thread &&
		    trace->state == sample->state && trace->flags == flags &&
		    trace->waker == waker && trace->source == source)
			return found - 1;
	}
	array_push(&profile->traces, (struct trace){ .thread = sample->thread,
						     .stack = sample->stack,
						     .waker = waker,
						     .source = source,
						     .state = sample->state,
						     .flags = flags });
	map_set(&profile->trace_of, key, profile->traces.count);
	return profile->traces.count - 1;
}

/* However long a wait is, only its ends are left to chance. */
static void count_sample(struct profile *profile, const struct recording *recording,
			 const struct sample *sample, const struct event *event)
{
	struct trace_tally *tally = &profile->traces.items[event->trace].tally;
	const struct recording_header *header = &recording->header;
	bool is_point = sample->state == STATE_RUNNING && !(sample->flags & SAMPLE_LOST);
	double unit = (double)(is_point || sample->flags & SAMPLE_TASK ? event->weight_ns :
									 header->period_ns);
	/* Threads behind one barrier have the ends of their waits in common. */
	u64 time_ns = header->start_monotonic_ns + sample->time_ns + sample->duration_ns -
		      min_u64(sample->duration_ns, header->period_ns) / 2;

	if (sample->flags & SAMPLE_TASK_WOKE && sample->duration_ns)
		profile->traces.items[event->trace].wakes +=
			(float)event->weight_ns / (float)sample->duration_ns;
	tally->ns += event->weight_ns;
	tally->samples++;
	tally->variance += unit * unit;
	if (recording->threads.count > 1)
		trace_tally_add_to_batch(
			tally, batch_of(time_ns / header->period_ns, header->start_realtime_ns),
			(float)unit, &profile->batches);
}

void profile_add_sample(struct profile *profile, u32 source_index, const struct sample *sample)
{
	struct profile_input *source = &profile->sources.items[source_index];
	const struct recording *recording = source->recording;
	struct event event = { sample->time_ns + source->offset_ns, sample->weight_ns,
			       sample->duration_ns, 0, sample->cpu };

	while (unlikely(source->threads.count <= sample->thread)) {
		const struct thread *next = &recording->threads.items[source->threads.count];

		array_push(&source->threads,
			   (struct source_thread){
				   .refusals = view_check_thread(profile->view, next) |
					       parked_check_thread(profile, source, next) });
	}

	struct source_thread *thread = &source->threads.items[sample->thread];
	u32 refused = thread->refusals | view_check_sample(profile->view, sample) |
		      (clip(profile, &event) ? 0 : FILTER_TIME);

	profile->recorded_ns += sample->weight_ns;
	if (sample->flags & SAMPLE_TASK)
		profile->recorded_tasks_ns += sample->weight_ns;
	if (sample->weight_ns)
		profile->filters_passed |= ~refused & (FILTER_FOCUS - 1);
	/* A thread had its name at the end of a wait, but only at the start of lost time. */
	if (!(refused & (FILTER_THREAD | FILTER_TIME)))
		thread->named_until_ns = max_u64(
			thread->named_until_ns,
			event.time_ns + (sample->flags & SAMPLE_LOST ? 0 : event.duration_ns) + 1);
	if (refused || !event.weight_ns || !has_memory(profile))
		return;
	event.trace = trace_of(profile, source_index, sample);
	count_sample(profile, recording, sample, &event);
	if (profile->view->keep_events)
		array_push(&profile->events, event);
}

static void add_marks(struct profile *profile)
{
	struct symbols *symbols = &profile->symbols;

	for (u32 state = STATE_RUNNABLE; state < STATE_COUNT; state++) {
		char label[32];

		if (state == STATE_LOST_WAIT)
			continue;
		snprintf(label, sizeof(label), "[%s]", state_name(state));
		profile->state_sites[state] = symbols_mark(
			symbols,
			state == STATE_RUNNABLE || state == STATE_THROTTLED ? SYMBOL_RUNNABLE :
									      SYMBOL_WAIT,
			label);
	}
	profile->truncated_site = symbols_mark(symbols, SYMBOL_MARK, "[truncated]");
	profile->gc_site = symbols_mark(symbols, SYMBOL_GC, "[garbage collection]");
	profile->no_stack_site = symbols_mark(symbols, SYMBOL_MARK, "[no stack]");
	profile->missed_site = symbols_mark(symbols, SYMBOL_MARK, "[missed]");
	profile->lost_site = symbols_mark(symbols, SYMBOL_MARK, LOST_LABEL);
	profile->unseen_site = symbols_mark(symbols, SYMBOL_MARK, "[unseen]");
}

u32 profile_thread_site(struct profile *profile, const struct thread *thread)
{
	if (thread_is_unknown(thread))
		return profile->lost_site;
	return symbols_mark(&profile->symbols, SYMBOL_THREAD,
			    *thread->name ? thread->name : "[unnamed]");
}

static u32 waker_site(struct profile *profile, const struct recording *recording, u32 waker)
{
	char *label = xasprintf("[woken by %s]",
				waker == WAKER_INTERRUPT ?
					"an interrupt" :
					recording->threads.items[waker - WAKER_THREAD].name);
	u32 site = symbols_mark(&profile->symbols, SYMBOL_MARK, label);

	free(label);
	return site;
}

/* Gives sites to the frames that one source's traces hold. Returns where the next one's begin. */
static size_t name_traces(struct profile *profile, const struct functions *functions, size_t first)
{
	u32 source_index = profile->traces.items[first].source;
	struct profile_input *source = &profile->sources.items[source_index];
	const struct recording *recording = source->recording;
	const struct recording_functions *known = functions_of(functions, recording);
	struct symbols *symbols = &profile->symbols;
	bool *named = xcalloc(recording->stacks.count, sizeof(*named));
	u32 *thread_sites = xcalloc(recording->threads.count, sizeof(*thread_sites));

	source->sites_of_frame = xcalloc(recording->frames.count, sizeof(struct site_range));
	for (; first < profile->traces.count && profile->traces.items[first].source == source_index;
	     first++) {
		struct trace *trace = &profile->traces.items[first];

		if (!thread_sites[trace->thread])
			thread_sites[trace->thread] = profile_thread_site(
				profile, &recording->threads.items[trace->thread]);
		trace->thread_site = thread_sites[trace->thread];
		if (trace->waker)
			trace->waker_site = waker_site(profile, recording, trace->waker);
		for (u32 at = trace->stack; at && !named[at] && has_memory(profile);
		     at = recording->stacks.items[at].caller) {
			u32 frame = recording->stacks.items[at].frame;
			struct site_range *range = &source->sites_of_frame[frame];

			named[at] = true;
			if (range->count)
				continue;
			range->first = symbols->sites.count;
			symbols_add_frame(symbols, recording, frame, known);
			range->count = symbols->sites.count - range->first;
		}
	}
	free(named);
	free(thread_sites);
	return first;
}

static void filter_by_stack(struct profile *profile)
{
	u32 *moved_to = xcalloc(profile->traces.count, sizeof(*moved_to)), kept = 0;
	struct path path = { 0 };
	size_t kept_events = 0;

	for (size_t i = 0; i < profile->traces.count; i++) {
		u32 refused = path_check(profile, &profile->traces.items[i], &path);

		profile->filters_passed |= ~refused & ~(FILTER_FOCUS - 1);
		if (refused)
			continue;
		profile->traces.items[kept++] = profile->traces.items[i];
		moved_to[i] = kept;
	}
	array_for_each(event, &profile->events) {
		if (!moved_to[event->trace])
			continue;
		event->trace = moved_to[event->trace] - 1;
		profile->events.items[kept_events++] = *event;
	}
	profile->traces.count = kept;
	profile->events.count = kept_events;
	array_free(&path.sites);
	free(moved_to);
}

static int compare_events(const void *a, const void *b)
{
	return compare_u64(((const struct event *)a)->time_ns, ((const struct event *)b)->time_ns);
}

static bool events_are_sorted(const struct profile *profile)
{
	for (size_t i = 1; i < profile->events.count; i++) {
		if (profile->events.items[i].time_ns < profile->events.items[i - 1].time_ns)
			return false;
	}
	return true;
}

int profile_too_large(struct error *err)
{
	return fail(err, "the profile needs more memory than there is; "
			 "take a part of it with --time or --thread");
}

int profile_finish(struct profile *profile, const struct functions *functions, struct error *err)
{
	map_free(&profile->trace_of);
	if (sources_sum_up(profile, err))
		return -1;
	add_marks(profile);
	for (size_t first = 0; first < profile->traces.count;)
		first = name_traces(profile, functions, first);
	if (profile->too_large)
		return profile_too_large(err);
	filter_by_stack(profile);
	parked_set_apart(profile);
	array_for_each(trace, &profile->traces)
		tally_add_trace(&profile->total, &trace->tally);
	tasks_build(profile);
	parked_finish(profile);
	if (!events_are_sorted(profile))
		array_sort(&profile->events, compare_events);
	return 0;
}
