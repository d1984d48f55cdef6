// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A wait is followed at each of its instants. But a thousand threads behind one busy holder have a
 * thousand times its samples between them, so past a budget each is followed at only some, which are
 * spread evenly over it and stand for the rest.
 */
#include "profile/causes.h"

#include "base/clock.h"
#include "grid.h"

#define LEAST_PROBES 200000
#define PROBES_OF_A_LONG_WAIT 1000

struct prober {
	struct profile *profile;
	struct causes *causes;
	u64 instants_a_probe;
	struct cause_shares runs; /* of the wait in hand, in the order of time */
	struct map explained_of;
	ARRAY(struct trace) traces; /* with --causes: one for each explained */
	ARRAY(struct event) events;
};

static u64 period_of(const struct profile *profile, const struct span *span)
{
	return profile->sources.items[span->source].recording->header.period_ns;
}

static bool is_to_explain(const struct span *span)
{
	return span->trace != NO_TRACE && span_is_blocked(span) && !(span->flags & SAMPLE_LOST);
}

static u64 instants_of(const struct profile *profile, const struct span *span)
{
	return max_u64(span->weight_ns / period_of(profile, span), 1);
}

/* The module's own instant, where that is known. Otherwise any time in that part of the wait. */
static u64 time_of_instant(const struct profile *profile, const struct span *wait, u64 index,
			   u64 count, u64 chance)
{
	const struct profile_input *source = &profile->sources.items[wait->source];
	const struct recording_header *header = &source->recording->header;
	u64 from_ns = max_u64(wait->from_ns, profile->from_ns);
	u64 to_ns = max_u64(min_u64(wait->to_ns, profile->to_ns), from_ns);

	if (header->grid_seed && header->period_ns <= UINT32_MAX) {
		struct hrs_grid grid = { header->grid_seed, header->jitter ? UINT64_MAX : 0 };
		u64 shift_ns = header->start_monotonic_ns - source->offset_ns;
		u64 cell = hrs_grid_next_cell(&grid, from_ns + shift_ns, header->period_ns) +
			   index * header->period_ns;
		u64 time_ns = hrs_grid_instant(&grid, cell, header->period_ns) - shift_ns;

		if (time_ns >= from_ns && time_ns < to_ns + 2 * NS_PER_US)
			return min_u64(time_ns, earlier_by(to_ns, 1));
	}
	return from_ns +
	       (u64)((double)(to_ns - from_ns) *
		     ((double)index + (double)(chance >> 40) / (1 << 24)) / (double)count);
}

/* Appends the wait's chains, which add up to its weight. */
static void probe(struct profile *profile, const struct span *wait, u64 instants_a_probe,
		  struct cause_shares *runs)
{
	struct causes *causes = profile->causes;
	u64 instants = instants_of(profile, wait), done_ns = 0;
	u64 probes = blockers_may_be_threads(&causes->blockers, wait) ?
			     (instants + instants_a_probe - 1) / instants_a_probe :
			     1;
	u64 each = probes == 1 ? instants : instants_a_probe;

	for (u64 low = 0, high; low < instants; low = high) {
		u64 chance = hash_u64(hash_u64(wait->from_ns + low) + wait->thread);

		high = min_u64(low + each, instants);

		u64 time_ns = time_of_instant(profile, wait, low + (u32)chance % (high - low),
					      instants, chance);
		u64 until_ns = high == instants ? wait->weight_ns : high * period_of(profile, wait);
		u32 cause = chains_follow(&causes->chains, wait, time_ns);

		if (!runs->count || runs->items[runs->count - 1].cause != cause)
			array_push(runs, (struct cause_share){ cause, 0 });
		runs->items[runs->count - 1].ns += until_ns - done_ns;
		done_ns = until_ns;
	}
}

static u64 choose_stride(const struct profile *profile)
{
	const struct causes *causes = profile->causes;
	double instants = 0;

	array_for_each(span, &causes->history.spans) {
		if (is_to_explain(span) && blockers_may_be_threads(&causes->blockers, span))
			instants += (double)instants_of(profile, span);
	}
	return (u64)fmin(instants / (double)max_u64(LEAST_PROBES, causes->history.spans.count / 4),
			 0x1p60) +
	       1;
}

static u32 explained_of(struct prober *prober, u32 origin, u32 cause)
{
	struct explained_traces *all = &prober->causes->explained;
	u64 key = (u64)origin << 32 | cause;
	u32 known = map_get(&prober->explained_of, key);

	if (known)
		return known - 1;
	array_push(all, (struct explained){ origin, cause, 0 });
	map_set(&prober->explained_of, key, all->count);
	if (prober->profile->view->causes) {
		struct trace trace = prober->causes->origins.items[origin];

		trace.tally = (struct trace_tally){ 0 };
		trace.cause = cause;
		array_push(&prober->traces, trace);
	}
	return all->count - 1;
}

/* The parts of a wait share its one sample, and follow each other in time as their weights do. */
static void add_part(struct prober *prober, const struct span *wait, u32 trace, u64 before_ns,
		     u64 ns)
{
	struct profile *profile = prober->profile;
	u64 from_ns = max_u64(wait->from_ns, profile->from_ns);
	u64 length_ns = earlier_by(min_u64(wait->to_ns, profile->to_ns), from_ns);
	u64 start_ns = (unsigned __int128)length_ns * before_ns / wait->weight_ns;
	u64 end_ns = (unsigned __int128)length_ns * (before_ns + ns) / wait->weight_ns;
	struct event event = { from_ns + start_ns, ns,
			       end_ns - start_ns,  trace,
			       wait->cpu,	   wait - prober->causes->history.spans.items };

	profile_count_wait(profile, wait->source, &prober->traces.items[trace].tally, &event,
			   !before_ns);
	if (profile->view->keep_events)
		array_push(&prober->events, event);
}

static void explain(struct prober *prober, const struct span *wait)
{
	struct causes *causes = prober->causes;
	u64 before_ns = 0;

	prober->runs.count = 0;
	probe(prober->profile, wait, prober->instants_a_probe, &prober->runs);
	array_for_each(run, &prober->runs) {
		u32 number = explained_of(prober, wait->trace, run->cause);

		causes->explained.items[number].ns += run->ns;
		if (prober->profile->view->causes)
			add_part(prober, wait, number, before_ns, run->ns);
		else if (prober->profile->view->keep_events)
			array_push(&causes->runs, *run);
		before_ns += run->ns;
	}
}

/* The divided traces take the place of their origins, and so do their events. */
static void divide_traces(struct prober *prober)
{
	struct profile *profile = prober->profile;
	u32 *moved_to = xcalloc(profile->traces.count + 1, sizeof(*moved_to));
	size_t kept = 0;

	array_for_each(explained, &prober->causes->explained)
		moved_to[explained->origin] = NO_TRACE;
	for (size_t i = 0; i < profile->traces.count; i++) {
		if (moved_to[i] == NO_TRACE)
			continue;
		moved_to[i] = kept;
		profile->traces.items[kept++] = profile->traces.items[i];
	}
	profile->traces.count = kept;
	kept = 0;
	array_for_each(event, &profile->events) {
		event->trace = moved_to[event->trace];
		if (event->trace != NO_TRACE)
			profile->events.items[kept++] = *event;
	}
	profile->events.count = kept;
	array_for_each(event, &prober->events) {
		event->trace += profile->traces.count;
		array_push(&profile->events, *event);
	}
	array_for_each(trace, &prober->traces)
		array_push(&profile->traces, *trace);
	free(moved_to);
}

static void describe_deadlock(struct profile *profile, struct deadlock *deadlock)
{
	deadlock->culprits = xcalloc(deadlock->waits.count, sizeof(*deadlock->culprits));
	deadlock->objects = xcalloc(deadlock->waits.count, sizeof(*deadlock->objects));
	for (size_t i = 0; i < deadlock->waits.count; i++) {
		const struct span *wait = deadlock->waits.items[i];

		deadlock->culprits[i] = chains_culprit(&profile->causes->chains, wait);
		deadlock->objects[i] = profile_object_name(profile, wait->source, wait->object);
	}
}

void causes_find(struct profile *profile, const struct functions *functions)
{
	struct causes *causes = profile->causes;
	struct prober prober = { .profile = profile, .causes = causes };

	history_index(&causes->history, profile);
	blockers_init(&causes->blockers, profile, &causes->history);
	deadlocks_find(&causes->deadlocks, &causes->blockers);
	chains_init(&causes->chains, profile, &causes->blockers, causes->deadlocks.has_span);
	causes->first_run = xcalloc(causes->history.spans.count + 1, sizeof(*causes->first_run));
	array_for_each(trace, &profile->traces) {
		array_push(&causes->origins, *trace);
		causes->origins.items[trace->origin].task = NO_TASK;
	}
	prober.instants_a_probe = choose_stride(profile);
	array_for_each(span, &causes->history.spans) {
		if (is_to_explain(span))
			explain(&prober, span);
		causes->first_run[span + 1 - causes->history.spans.items] = causes->runs.count;
	}
	array_for_each(deadlock, &causes->deadlocks.all)
		describe_deadlock(profile, deadlock);
	chains_name(&causes->chains, functions);
	if (profile->view->causes)
		divide_traces(&prober);
	array_free(&prober.runs);
	array_free(&prober.traces);
	array_free(&prober.events);
	map_free(&prober.explained_of);
}

static bool is_shown(const struct profile *profile, const struct span *span)
{
	const struct trace *origin =
		span->trace == NO_TRACE ? NULL : &profile->causes->origins.items[span->trace];

	return origin && origin->task != NO_TASK && !trace_is_idle(profile, origin) &&
	       span->state != STATE_RUNNING && !(span->flags & SAMPLE_LOST);
}

static const struct span *end_of(const struct causes *causes, const struct span *span)
{
	return span_is_blocked(span) ? last_part(&causes->blockers, span) : span;
}

static u64 start_of(const struct causes *causes, const struct span *span)
{
	return (span_is_blocked(span) ? first_part(&causes->blockers, span) : span)->from_ns;
}

/* From the numbers of the longest waits' last parts to their places in the list, plus 1. */
static struct map choose_longest(struct profile *profile)
{
	struct causes *causes = profile->causes;
	const struct span *spans = causes->history.spans.items;
	ARRAY(struct keyed) waits = { 0 };
	struct map chosen = { 0 };

	array_for_each(span, &causes->history.spans) {
		if (is_shown(profile, span))
			array_push(&waits, (struct keyed){ ~((end_of(causes, span)->to_ns -
							      start_of(causes, span)) /
							     NS_PER_US),
							   span - spans });
	}
	radix_sort(waits.items, waits.count);
	for (size_t i = 0; i < waits.count && chosen.count < profile->view->longest; i++) {
		const struct span *span = &spans[waits.items[i].value],
				  *last = end_of(causes, span);

		if (map_get(&chosen, last - spans))
			continue;
		array_push(&causes->longest,
			   (struct long_wait){ start_of(causes, span), last->to_ns,
					       &causes->origins.items[span->trace],
					       .object = profile_object_name(profile, span->source,
									     span->object) });
		map_set(&chosen, last - spans, causes->longest.count);
	}
	array_free(&waits);
	return chosen;
}

static void find_longest(struct profile *profile)
{
	struct causes *causes = profile->causes;
	struct map chosen = choose_longest(profile);
	/* A long list gets fewer probes for each. */
	u64 probes = min_u64(PROBES_OF_A_LONG_WAIT, LEAST_PROBES / (chosen.count + 1) + 1);

	array_for_each(span, &causes->history.spans) {
		u32 place = is_to_explain(span) ?
				    map_get(&chosen,
					    end_of(causes, span) - causes->history.spans.items) :
				    0;
		struct long_wait *wait = place ? &causes->longest.items[place - 1] : NULL;

		if (wait)
			probe(profile, span,
			      max_u64(instants_of(profile, span),
				      (wait->to_ns - wait->from_ns) / period_of(profile, span)) /
					      probes +
				      1,
			      &wait->causes);
	}
	map_free(&chosen);
}

void causes_finish(struct profile *profile, const struct functions *functions)
{
	struct causes *causes = profile->causes;

	array_for_each(trace, &profile->traces) {
		if (!trace_is_of_tasks(trace))
			causes->origins.items[trace->origin].task = trace->task;
	}
	if (profile->view->causes) {
		causes->explained.count = 0;
		array_for_each(trace, &profile->traces) {
			if (trace->cause)
				array_push(&causes->explained,
					   (struct explained){ trace->origin, trace->cause,
							       trace->tally.ns });
		}
	}
	if (!profile->view->longest)
		return;
	find_longest(profile);
	chains_name(&causes->chains, functions);
}

void causes_free(struct causes *causes)
{
	if (!causes)
		return;
	array_for_each(wait, &causes->longest)
		array_free(&wait->causes);
	array_free(&causes->longest);
	array_free(&causes->explained);
	array_free(&causes->origins);
	array_free(&causes->runs);
	free(causes->first_run);
	chains_free(&causes->chains);
	deadlocks_free(&causes->deadlocks);
	blockers_free(&causes->blockers);
	history_free(&causes->history);
	free(causes);
}

static bool has_span(const struct profile *profile, const struct event *event)
{
	return profile->causes && !trace_is_of_tasks(&profile->traces.items[event->trace]);
}

struct cause_shares event_causes(const struct profile *profile, const struct event *event)
{
	const struct causes *causes = profile->causes;
	u32 first, end;

	if (!has_span(profile, event))
		return (struct cause_shares){ 0 };
	first = causes->first_run[event->span];
	end = causes->first_run[event->span + 1];
	return (struct cause_shares){ .items = first < end ? causes->runs.items + first : NULL,
				      .count = end - first };
}

const char *event_object(const struct profile *profile, const struct event *event)
{
	const struct wait_object *object =
		has_span(profile, event) ?
			span_object(profile, &profile->causes->history.spans.items[event->span]) :
			NULL;

	return object ? object->name : NULL;
}

bool deadlock_is_shown(const struct profile *profile, const struct deadlock *deadlock)
{
	array_for_each(wait, &deadlock->waits) {
		if ((*wait)->trace != NO_TRACE &&
		    profile->causes->origins.items[(*wait)->trace].task != NO_TASK)
			return true;
	}
	return false;
}
