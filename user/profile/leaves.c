// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/leaves.h"

/* Frames that are shown alike, in one recording. */
struct twins {
	const struct recording *recording;
	u32 *first_of; /* by frame, plus 1; 0 until it is asked for */
	struct map by_hash;
};

/* A recording seldom holds a string twice, and if it does, two traces merely stay apart. */
static bool locations_are_alike(const struct location *a, const struct location *b)
{
	return a->name == b->name && a->line == b->line && a->file == b->file &&
	       a->full_name == b->full_name && a->home == b->home &&
	       a->first_line == b->first_line && a->start == b->start;
}

static bool frames_are_alike(const struct frame *a, const struct frame *b)
{
	if (a->dso != b->dso || a->start != b->start || a->nr_locations != b->nr_locations)
		return false;
	for (u32 i = 0; i < a->nr_locations; i++) {
		if (!locations_are_alike(&a->locations[i], &b->locations[i]))
			return false;
	}
	return true;
}

static u64 hash_of_frame(const struct frame *frame)
{
	u64 hash = hash_u64(hash_u64(frame->start) + frame->dso);

	for (u32 i = 0; i < frame->nr_locations; i++) {
		const struct location *location = &frame->locations[i];

		hash = hash_u64(hash + (uintptr_t)location->name) + (uintptr_t)location->file;
		hash = hash_u64(hash_u64(hash) + location->line);
	}
	return hash;
}

/* One whose hash is taken by an unlike frame stands for itself. */
static u32 first_twin(struct twins *twins, u32 number)
{
	const struct frame *frames = twins->recording->frames.items;
	u32 *first = &twins->first_of[number];
	u64 hash;

	if (likely(*first))
		return *first - 1;
	hash = hash_of_frame(&frames[number]);
	*first = map_get(&twins->by_hash, hash);
	if (!*first)
		map_set(&twins->by_hash, hash, number + 1);
	if (!*first || !frames_are_alike(&frames[number], &frames[*first - 1]))
		*first = number + 1;
	return *first - 1;
}

/* The stack with its leaf's first twin in the leaf's place. */
static u64 shown_stack(struct twins *twins, const struct trace *trace)
{
	const struct stack *stack = &twins->recording->stacks.items[trace->stack];

	return (u64)stack->caller << 32 | first_twin(twins, stack->frame);
}

static bool may_be_merged(const struct trace *trace)
{
	return trace->stack && !trace->flags && trace->state == STATE_RUNNING && !trace->object &&
	       !trace->waker;
}

/*
 * For the traces from that one on which have its source. Those that stay are moved down to *kept.
 * Returns the first that is left.
 */
static size_t merge_in_source(struct profile *profile, size_t at, size_t *kept)
{
	struct trace *traces = profile->traces.items;
	u32 source = traces[at].source;
	const struct recording *recording = profile->sources.items[source].recording;
	struct twins twins = { recording,
			       .first_of = xcalloc(recording->frames.count, sizeof(u32)) };
	struct map numbers = { 0 };

	for (; at < profile->traces.count && traces[at].source == source; at++) {
		const struct trace *trace = &traces[at];

		if (may_be_merged(trace)) {
			u64 key = shown_stack(&twins, trace) + hash_u64(trace->thread);
			u32 found = map_get(&numbers, key);

			/* With one thread, equal keys mean equal stacks. */
			if (found && traces[found - 1].thread == trace->thread) {
				trace_tally_merge(&traces[found - 1].tally, &trace->tally,
						  &profile->batches);
				continue;
			}
			map_set(&numbers, key, *kept + 1);
		}
		traces[(*kept)++] = *trace;
	}
	free(twins.first_of);
	map_free(&twins.by_hash);
	map_free(&numbers);
	return at;
}

void leaves_merge(struct profile *profile)
{
	size_t kept = 0;

	for (size_t at = 0; at < profile->traces.count;)
		at = merge_in_source(profile, at, &kept);
	profile->traces.count = kept;
}
