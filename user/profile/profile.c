// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/profile.h"

#include <stdio.h>

#include "base/clock.h"
#include "profile/causes.h"
#include "profile/leaves.h"
#include "profile/parked.h"
#include "profile/path.h"
#include "profile/sources.h"
#include "profile/tasks.h"

#define TRACE_FLAGS \
	((u16) ~(SAMPLE_OPEN | SAMPLE_HOLDS_INTERPRETER_LOCK | SAMPLE_CUT_SHORT | SAMPLE_TASK_WOKE))
/* A span, and all that is made of it. */
#define BYTES_A_SPAN 160

void profile_init(struct profile *profile, const struct view *view)
{
	*profile = (struct profile){ .view = view };
	symbols_init(&profile->symbols, view);
}

void profile_deinit(struct profile *profile)
{
	array_for_each(source, &profile->sources) {
		array_free(&source->threads);
		array_free(&source->first_traces);
		array_free(&source->object_names);
		free(source->sites_of_frame);
		free(source->is_stack_named);
		free(source->thread_sites);
	}
	parked_free(profile);
	causes_free(profile->causes);
	map_free(&profile->titles);
	array_free(&profile->sources);
	array_free(&profile->traces);
	array_free(&profile->events);
	array_free(&profile->tasks);
	array_free(&profile->notes);
	map_free(&profile->trace_of);
	arena_free(&profile->batches);
	symbols_deinit(&profile->symbols);
}

bool profile_has_memory(struct profile *profile)
{
	u64 used = profile->events.capacity * sizeof(struct event) +
		   profile->traces.capacity * sizeof(struct trace) +
		   profile->trace_of.capacity * sizeof(struct map_slot) +
		   profile->symbols.sites.capacity * sizeof(struct site) + profile->batches.total +
		   profile->symbols.strings.arena.total + profile->more_memory;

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

const char *profile_object_name(struct profile *profile, u32 source_index, u32 object)
{
	struct profile_input *source = &profile->sources.items[source_index];

	while (source->object_names.count < object)
		array_push(
			&source->object_names,
			symbols_clean(
				&profile->symbols,
				source->recording->objects.items[source->object_names.count].name));
	return object ? source->object_names.items[object - 1] : NULL;
}

static __always_inline struct trace trace_for(struct profile *profile, u32 source,
					      const struct sample *sample)
{
	struct trace trace = { .thread = sample->thread,
			       .stack = sample->stack,
			       .waker = profile->view->wakers ? sample->waker : 0,
			       .source = source,
			       .state = sample->state,
			       .flags = sample->flags & TRACE_FLAGS };

	if (sample->object) {
		const struct recording *recording = profile->sources.items[source].recording;

		trace.object = profile_object_name(profile, source, sample->object);
		trace.awaits_interpreter = recording->objects.items[sample->object - 1].kind ==
					   OBJECT_INTERPRETER_LOCK;
		trace.is_by_object = trace.awaits_interpreter || profile->view->objects;
	}
	return trace;
}

struct trace profile_trace_for(struct profile *profile, u32 source, const struct sample *sample)
{
	return trace_for(profile, source, sample);
}

static void note_wait(struct trace *trace, const struct sample *sample, const char *object)
{
	bool was_woken = sample->reason == REASON_WAKER && sample->waker >= WAKER_THREAD;

	trace->has_many_objects |= object && trace->object && object != trace->object;
	trace->object = trace->object ?: object;
	if (sample->duration_ns <= trace->longest_ns ||
	    (!was_woken && sample->reason < REASON_HOLDER))
		return;
	trace->longest_ns = sample->duration_ns;
	trace->was_woken = was_woken;
	trace->holder =
		1 + (was_woken ? sample->waker - WAKER_THREAD : sample->reason - REASON_HOLDER);
}

/* Returns its number plus 1. Most samples have a known trace, and need none built in memory. */
static __attribute__((noinline)) u32 add_trace(struct profile *profile, u32 source,
					       const struct sample *sample)
{
	struct trace *trace =
		array_reserve(&profile->traces, profile->traces.count + 1) + profile->traces.count;

	*trace = trace_for(profile, source, sample);
	trace->origin = profile->traces.count++;
	return profile->traces.count;
}

/* For any but the first trace of a stack. Returns its number plus 1. */
static __attribute__((noinline)) u32 find_later_trace(struct profile *profile, u32 source,
						      const struct sample *sample)
{
	struct trace trace = trace_for(profile, source, sample);
	u64 key = trace_key(&trace);
	u32 found;

	while ((found = map_get(&profile->trace_of, key)) &&
	       !traces_are_alike(&profile->traces.items[found - 1], &trace))
		key++;
	if (!found) {
		found = add_trace(profile, source, sample);
		map_set(&profile->trace_of, key, found);
	}
	return found;
}

static __attribute__((noinline)) void cover_stacks(struct profile_input *source)
{
	size_t before = source->first_traces.count, count = source->recording->stacks.count;

	memset(array_reserve(&source->first_traces, count) + before, 0,
	       (count - before) * sizeof(u32));
	source->first_traces.count = count;
}

static __always_inline u32 trace_of(struct profile *profile, u32 source_index,
				    const struct sample *sample)
{
	struct profile_input *source = &profile->sources.items[source_index];
	struct trace trace = trace_for(profile, source_index, sample);
	u32 found;

	if (unlikely(sample->stack >= source->first_traces.count))
		cover_stacks(source);
	found = source->first_traces.items[sample->stack];
	if (!found) {
		found = add_trace(profile, source_index, sample);
		source->first_traces.items[sample->stack] = found;
	} else if (!traces_are_alike(&profile->traces.items[found - 1], &trace)) {
		found = find_later_trace(profile, source_index, sample);
	}
	if (sample->state != STATE_RUNNING)
		note_wait(&profile->traces.items[found - 1], sample, trace.object);
	return found - 1;
}

/* The unit is how much of its weight is left to chance. */
static __always_inline void count(struct profile *profile, const struct recording *recording,
				  struct trace_tally *tally, u64 end_ns, u64 duration_ns,
				  u64 unit_ns)
{
	const struct recording_header *header = &recording->header;
	/* Threads behind one barrier have the ends of their waits in common. */
	u64 time_ns =
		header->start_monotonic_ns + end_ns - min_u64(duration_ns, header->period_ns) / 2;

	tally->variance += (double)unit_ns * (double)unit_ns;
	if (recording->threads.count > 1)
		trace_tally_add_to_batch(tally,
					 batch_of(&profile->batch_order,
						  time_ns / header->period_ns,
						  header->start_realtime_ns),
					 (float)unit_ns, &profile->batches);
}

/* However long a wait is, only its ends are left to chance. */
static void count_sample(struct profile *profile, const struct recording *recording,
			 const struct sample *sample, const struct event *event)
{
	struct trace_tally *tally = &profile->traces.items[event->trace].tally;
	bool is_point = sample->state == STATE_RUNNING && !(sample->flags & SAMPLE_LOST);

	if (sample->flags & SAMPLE_TASK_WOKE && sample->duration_ns)
		profile->traces.items[event->trace].wakes +=
			(float)event->weight_ns / (float)sample->duration_ns;
	tally->ns += event->weight_ns;
	tally->samples++;
	count(profile, recording, tally, sample->time_ns + sample->duration_ns, sample->duration_ns,
	      is_point || sample->flags & SAMPLE_TASK ? event->weight_ns :
							recording->header.period_ns);
}

void profile_count_wait(struct profile *profile, u32 source_index, struct trace_tally *tally,
			const struct event *part, bool is_first)
{
	const struct profile_input *source = &profile->sources.items[source_index];

	tally->ns += part->weight_ns;
	tally->samples += is_first;
	count(profile, source->recording, tally,
	      part->time_ns + part->duration_ns - source->offset_ns, part->duration_ns,
	      source->recording->header.period_ns);
}

/* A wait that a timer interrupts has its cause in the part that follows. */
static bool is_near_range(const struct profile *profile, const struct event *event)
{
	return event->time_ns + event->duration_ns + NS_PER_SEC >= profile->from_ns &&
	       earlier_by(event->time_ns, 5 * NS_PER_SEC) < profile->to_ns;
}

/* Causes that were not asked for give way when memory is short. */
static void add_span(struct profile *profile, u32 source, const struct sample *sample,
		     struct event *event)
{
	struct history *history = &profile->causes->history;
	u64 time_ns = sample->time_ns + profile->sources.items[source].offset_ns;

	event->span = history->spans.count;
	array_push(&history->spans,
		   (struct span){ time_ns, time_ns + sample->duration_ns,
				  sample->state == STATE_RUNNING ? sample->weight_ns :
								   event->weight_ns,
				  event->trace, source, sample->thread, sample->stack,
				  sample->waker, sample->reason, sample->object, sample->cpu,
				  sample->flags, sample->state });
	profile->more_memory += BYTES_A_SPAN;
	if (profile_has_memory(profile) || profile->view->causes || profile->view->needs_causes)
		return;
	causes_free(profile->causes);
	profile->causes = NULL;
	profile->more_memory = profile->too_large = 0;
	array_push(&profile->notes, "There is not the memory to find the causes of so many waits; "
				    "take a part with --time.");
}

static __attribute__((noinline)) void add_any_sample(struct profile *profile, u32 source_index,
						     const struct sample *sample)
{
	struct profile_input *source = &profile->sources.items[source_index];
	const struct recording *recording = source->recording;
	struct event event = { sample->time_ns + source->offset_ns,
			       sample->weight_ns,
			       sample->duration_ns,
			       NO_TRACE,
			       sample->cpu,
			       0 };

	while (unlikely(source->threads.count <= sample->thread)) {
		const struct thread *next = &recording->threads.items[source->threads.count];
		const struct view *view = profile->view;
		u32 refusals =
			view_check_thread(view, next) | parked_check_thread(profile, source, next);

		array_push(&source->threads,
			   (struct source_thread){ .refusals = refusals,
						   .is_only_counted =
							   !refusals && !view->keep_events &&
							   view_takes_all_running(view) });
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
	if (!refused && event.weight_ns && profile_has_memory(profile)) {
		event.trace = trace_of(profile, source_index, sample);
		count_sample(profile, recording, sample, &event);
	}
	/* With --latency, a wait without weight may still be a link of another's chain. */
	if (profile->causes && !(sample->flags & SAMPLE_TASK) && is_near_range(profile, &event) &&
	    (sample->weight_ns || sample->duration_ns))
		add_span(profile, source_index, sample, &event);
	if (event.trace != NO_TRACE && profile->view->keep_events)
		array_push(&profile->events, event);
}

/* Most samples are running ones that the view only counts, and these need none of add_any_sample(). */
void profile_add_sample(struct profile *profile, u32 source_index, const struct sample *sample)
{
	struct profile_input *source = &profile->sources.items[source_index];
	u64 time_ns = sample->time_ns + source->offset_ns, weight_ns = sample->weight_ns;
	struct source_thread *thread;
	struct trace_tally *tally;
	u32 trace;

	if (unlikely(sample->thread >= source->threads.count ||
		     !source->threads.items[sample->thread].is_only_counted || profile->causes ||
		     profile->too_large || sample->state != STATE_RUNNING ||
		     sample->flags | sample->duration_ns | sample->object | sample->waker ||
		     !weight_ns || time_ns < profile->from_ns || time_ns >= profile->to_ns))
		return add_any_sample(profile, source_index, sample);
	thread = &source->threads.items[sample->thread];
	thread->named_until_ns = max_u64(thread->named_until_ns, time_ns + 1);
	profile->recorded_ns += weight_ns;
	profile->filters_passed |= FILTER_FOCUS - 1;
	trace = trace_of(profile, source_index, sample);
	tally = &profile->traces.items[trace].tally;
	/* A trace that has its batches takes no more memory. */
	if (!tally->batches)
		profile_has_memory(profile);
	tally->ns += weight_ns;
	tally->samples++;
	count(profile, source->recording, tally, sample->time_ns, 0, weight_ns);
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
	profile->no_object_site = symbols_mark(symbols, SYMBOL_MARK, "[no object]");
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

static u32 object_site(struct profile *profile, const struct trace *trace)
{
	char *label = xasprintf(trace->awaits_interpreter ? "%s" : "[on %s]", trace->object);
	u32 site = symbols_mark(&profile->symbols, SYMBOL_MARK, label);

	free(label);
	return site;
}

void profile_name_trace(struct profile *profile, const struct functions *functions,
			struct trace *trace)
{
	struct profile_input *source = &profile->sources.items[trace->source];
	const struct recording *recording = source->recording;
	struct symbols *symbols = &profile->symbols;

	if (!source->sites_of_frame) {
		source->sites_of_frame =
			xcalloc(recording->frames.count, sizeof(struct site_range));
		source->is_stack_named = xcalloc(recording->stacks.count, sizeof(bool));
		source->thread_sites = xcalloc(recording->threads.count, sizeof(u32));
		source->functions = functions_of(functions, recording);
	}
	if (!source->thread_sites[trace->thread])
		source->thread_sites[trace->thread] =
			profile_thread_site(profile, &recording->threads.items[trace->thread]) + 1;
	trace->thread_site = source->thread_sites[trace->thread] - 1;
	if (trace->waker)
		trace->waker_site = waker_site(profile, recording, trace->waker);
	if (trace->is_by_object)
		trace->object_site = object_site(profile, trace);
	for (u32 at = trace->stack; at && !source->is_stack_named[at];
	     at = recording->stacks.items[at].caller) {
		u32 frame = recording->stacks.items[at].frame;
		struct site_range *range = &source->sites_of_frame[frame];

		source->is_stack_named[at] = true;
		if (range->count)
			continue;
		if (!profile_has_memory(profile))
			break;
		range->first = symbols->sites.count;
		symbols_add_frame(symbols, recording, frame, source->functions);
		range->count = symbols->sites.count - range->first;
	}
}

void profile_keep_traces(struct profile *profile, const bool *keeps)
{
	u32 *moved_to = xcalloc(profile->traces.count, sizeof(*moved_to)), kept = 0;
	size_t kept_events = 0;

	for (size_t i = 0; i < profile->traces.count; i++) {
		if (!keeps[i])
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
	free(moved_to);
}

static void filter_by_stack(struct profile *profile)
{
	bool *keeps = xcalloc(profile->traces.count, sizeof(*keeps)), keeps_all = true;
	struct path path = { 0 };

	for (size_t i = 0; i < profile->traces.count; i++) {
		u32 refused = path_check(profile, &profile->traces.items[i], &path);

		profile->filters_passed |= ~refused & ~(FILTER_FOCUS - 1);
		keeps[i] = !refused;
		keeps_all &= !refused;
	}
	if (!keeps_all)
		profile_keep_traces(profile, keeps);
	array_free(&path.sites);
	free(keeps);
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
	array_for_each(source, &profile->sources)
		array_free(&source->first_traces);
	if (sources_sum_up(profile, err))
		return -1;
	if (profile->view->hides_addresses && profile->header.mode == MODE_CPU && !profile->causes)
		leaves_merge(profile);
	add_marks(profile);
	array_for_each(trace, &profile->traces)
		profile_name_trace(profile, functions, trace);
	if (profile->causes && !profile->too_large)
		causes_find(profile, functions);
	if (profile->too_large)
		return profile_too_large(err);
	filter_by_stack(profile);
	parked_set_apart(profile);
	array_for_each(trace, &profile->traces) {
		if (!trace_is_beside_threads(profile, trace))
			tally_add_trace(&profile->total, &trace->tally);
	}
	tasks_build(profile);
	if (profile->causes)
		causes_finish(profile, functions);
	parked_finish(profile);
	if (profile->too_large)
		return profile_too_large(err);
	if (!events_are_sorted(profile))
		array_sort(&profile->events, compare_events);
	return 0;
}
