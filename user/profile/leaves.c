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
	u64 hash = hash_u64(frame->start) + frame->dso;

	for (u32 i = 0; i < frame->nr_locations; i++)
		hash = hash_u64(hash_u64(hash + (uintptr_t)frame->locations[i].name) +
				frame->locations[i].line);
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

/* Returns the earlier trace that this one can be added to. Otherwise it is noted at that number. */
static struct trace *find_or_note(struct profile *profile, struct twins *twins, struct map *numbers,
				  const struct trace *trace, size_t number)
{
	u64 shown = shown_stack(twins, trace);
	u64 key = shown + hash_u64((u64)trace->source << 32 | trace->thread);
	u32 found = map_get(numbers, key);
	struct trace *first;

	if (!found) {
		map_set(numbers, key, number + 1);
		return NULL;
	}
	first = &profile->traces.items[found - 1];
	if (first->source != trace->source || first->thread != trace->thread ||
	    shown_stack(twins, first) != shown)
		return NULL;
	return first;
}

void leaves_merge(struct profile *profile)
{
	struct twins twins = { 0 };
	struct map numbers = { 0 };
	size_t kept = 0;

	array_for_each(trace, &profile->traces) {
		const struct recording *recording = profile->sources.items[trace->source].recording;
		struct trace *first = NULL;

		/* Each source's traces lie together. */
		if (unlikely(twins.recording != recording)) {
			free(twins.first_of);
			map_free(&twins.by_hash);
			twins.recording = recording;
			twins.first_of = xcalloc(recording->frames.count, sizeof(*twins.first_of));
		}
		if (trace->stack && !trace->flags && trace->state == STATE_RUNNING &&
		    !trace->object && !trace->waker)
			first = find_or_note(profile, &twins, &numbers, trace, kept);
		if (first)
			trace_tally_merge(&first->tally, &trace->tally, &profile->batches);
		else
			profile->traces.items[kept++] = *trace;
	}
	profile->traces.count = kept;
	free(twins.first_of);
	map_free(&twins.by_hash);
	map_free(&numbers);
}
