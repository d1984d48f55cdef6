// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/blockers.h"

#include "base/clock.h"

/* The most that a thread runs between two parts of a wait, as for a check for deadlock. */
#define LONGEST_BREAK_NS (2 * NS_PER_MS)
/* After a long part, this fraction of its length is allowed too. */
#define BREAK_DIVISOR 32

static bool was_woken_by_thread(const struct span *wait)
{
	return wait->waker >= WAKER_THREAD &&
	       (wait->reason == REASON_WAKER || wait->reason >= REASON_HOLDER) &&
	       !(wait->flags & SAMPLE_CUT_SHORT);
}

static bool goes_on_in(const struct profile *profile, const struct span *wait,
		       const struct span *next, u64 runnable_ns)
{
	const struct wait_object *one = span_object(profile, wait),
				 *other = span_object(profile, next);
	u64 period_ns = profile->sources.items[wait->source].recording->header.period_ns;

	if (next->state != wait->state || (one && other && one->key != other->key) ||
	    next->from_ns > wait->to_ns + runnable_ns + LONGEST_BREAK_NS + period_ns +
				    (wait->to_ns - wait->from_ns) / BREAK_DIVISOR)
		return false;
	if (wait->source != next->source)
		return !wait->waker &&
		       (wait->reason == REASON_WAKER || wait->reason >= REASON_HOLDER ||
			(one && other) || wait->reason == next->reason) &&
		       next->from_ns < profile->sources.items[next->source].offset_ns + NS_PER_MS;
	return wait->flags & SAMPLE_CUT_SHORT && wait->stack == next->stack;
}

static void join_parts(struct blockers *blockers, const struct actor *actor)
{
	const struct history *history = blockers->history;
	const struct span *next = NULL;
	u64 runnable_ns = 0;

	for (size_t i = actor->count; i--;) {
		u32 number = history->order[actor->first + i].value, last = number;
		const struct span *span = &history->spans.items[number];

		if (!span_is_blocked(span)) {
			runnable_ns += span->to_ns - span->from_ns;
			continue;
		}
		if (next && goes_on_in(blockers->profile, span, next, runnable_ns))
			last = blockers->links[next - history->spans.items].last;
		blockers->links[number].last = last;
		blockers->links[last].first = number;
		next = span;
		runnable_ns = 0;
	}
}

struct object_queue {
	u32 actor; /* its first waiter */
	bool is_shared;
};

struct object_queues {
	struct object_queue *items;
	size_t count, capacity;
};

static bool is_last_part(const struct blockers *blockers, const struct span *span)
{
	return span_is_blocked(span) && !(span->flags & SAMPLE_LOST) &&
	       last_part(blockers, span) == span;
}

static void queue_by_object(struct blockers *blockers, struct object_queues *queues)
{
	const struct history *history = blockers->history;
	struct map by_key = { 0 };

	array_push(queues, (struct object_queue){ 0 });
	array_for_each(span, &history->spans) {
		const struct wait_object *object = span_object(blockers->profile, span);

		if (!object || object->kind == OBJECT_FILE || !is_last_part(blockers, span))
			continue;

		u64 key = object->key +
			  (uintptr_t)blockers->profile->sources.items[span->source].host;
		u32 actor = history_actor(history, span->source, span->thread);
		u32 queue = map_get(&by_key, key);

		if (!queue) {
			queue = queues->count;
			map_set(&by_key, key, queue);
			array_push(queues,
				   (struct object_queue){ actor, object->kind != OBJECT_FUTEX });
		}
		queues->items[queue].is_shared |= queues->items[queue].actor != actor;
		blockers->links[span - history->spans.items].queue = queue;
	}
	map_free(&by_key);
}

static u64 key_of_place(const struct history *history, const struct span *wait, u32 thread)
{
	return hash_u64((u64)wait->source << 32 | wait->stack) +
	       history_actor(history, wait->source, thread);
}

/*
 * Where each waiter sleeps on something of its own, the queue shows only in its hand-overs: a thread
 * is woken by one that had been waiting beside it, in the same place. Returns how many there are now.
 */
static u32 queue_by_hand_over(struct blockers *blockers, const struct object_queues *queues,
			      const struct keyed *wakes, size_t count)
{
	const struct history *history = blockers->history;
	struct map latest = { 0 };
	u32 nr_queues = queues->count;

	for (size_t i = 0; i < count; i++) {
		const struct span *wait = &history->spans.items[wakes[i].value];
		const struct wait_object *object = span_object(blockers->profile, wait);
		u32 *queue = &blockers->links[wakes[i].value].queue;

		if (queues->items[*queue].is_shared || !wait->stack ||
		    (object && wait->state != STATE_LOCK_WAIT))
			continue;

		u64 key = key_of_place(history, wait, wait->waker - WAKER_THREAD);
		u32 before = map_get(&latest, key);

		*queue = 0;
		if (before &&
		    history->spans.items[before - 1].to_ns > first_part(blockers, wait)->from_ns) {
			if (!blockers->links[before - 1].queue)
				blockers->links[before - 1].queue = nr_queues++;
			*queue = blockers->links[before - 1].queue;
			map_remove(&latest, key);
		}
		map_set(&latest, key_of_place(history, wait, wait->thread), wakes[i].value + 1ULL);
	}
	map_free(&latest);
	return nr_queues;
}

static void file_wakes(struct blockers *blockers, u32 nr_queues, const struct keyed *wakes,
		       size_t count)
{
	u32 *starts = xcalloc(nr_queues + 2, sizeof(*starts));

	for (size_t i = 0; i < count; i++)
		starts[blockers->links[wakes[i].value].queue + 2]++;
	for (size_t i = 2; i < nr_queues + 2; i++)
		starts[i] += starts[i - 1];
	blockers->wakes = xcalloc(count + 1, sizeof(*wakes));
	for (size_t i = 0; i < count; i++)
		blockers->wakes[starts[blockers->links[wakes[i].value].queue + 1]++] = wakes[i];
	blockers->queue_starts = starts;
}

void blockers_init(struct blockers *blockers, const struct profile *profile,
		   const struct history *history)
{
	struct object_queues queues = { 0 };
	ARRAY(struct keyed) wakes = { 0 };

	*blockers = (struct blockers){ profile, history,
				       .links = xcalloc(history->spans.count + 1,
							sizeof(*blockers->links)) };
	array_for_each(actor, &history->actors)
		join_parts(blockers, actor);
	queue_by_object(blockers, &queues);
	array_for_each(span, &history->spans) {
		if (was_woken_by_thread(span) && is_last_part(blockers, span))
			array_push(&wakes,
				   (struct keyed){ span->to_ns, span - history->spans.items });
	}
	radix_sort(wakes.items, wakes.count);
	file_wakes(blockers, queue_by_hand_over(blockers, &queues, wakes.items, wakes.count),
		   wakes.items, wakes.count);
	array_free(&queues);
	array_free(&wakes);
}

void blockers_free(struct blockers *blockers)
{
	free(blockers->links);
	free(blockers->queue_starts);
	free(blockers->wakes);
	*blockers = (struct blockers){ 0 };
}

/* A recording of format 1 has no reasons. Only time ends a sleep or a wait for a lock by an interrupt. */
static enum cause_kind kind_of_end(const struct span *wait)
{
	if (wait->reason == REASON_WAKER && wait->waker == WAKER_INTERRUPT)
		return wait->state == STATE_SLEEP || wait->state == STATE_LOCK_WAIT ?
			       CAUSE_TIMER :
			       CAUSE_INTERRUPT;
	return wait->reason == REASON_TIMER   ? CAUSE_TIMER :
	       wait->reason == REASON_DISK    ? CAUSE_DISK :
	       wait->reason == REASON_NETWORK ? CAUSE_NETWORK :
						CAUSE_UNKNOWN;
}

static struct blocker seen_holder(const struct span *wait)
{
	return (struct blocker){ CAUSE_THREAD, wait->source, wait->reason - REASON_HOLDER, true };
}

struct blocker blockers_at(const struct blockers *blockers, const struct span *wait, u64 time_ns)
{
	const struct span *spans = blockers->history->spans.items,
			  *next = last_part(blockers, wait);
	u32 queue = blockers->links[next - spans].queue;
	bool has_changed_hands = false;

	if (queue) {
		const struct keyed *wakes = blockers->wakes + blockers->queue_starts[queue];
		size_t count = blockers->queue_starts[queue + 1] - blockers->queue_starts[queue];
		size_t at = keyed_after(wakes, count, time_ns);

		if (at < count && wakes[at].key <= next->to_ns)
			next = &spans[wakes[at].value];
		has_changed_hands = at && wakes[at - 1].key > next->from_ns;
	}
	/* A wake-up by another than the holder was no release, but a signal. */
	if (next->reason >= REASON_HOLDER && !(was_woken_by_thread(next) && has_changed_hands))
		return seen_holder(next);
	if (was_woken_by_thread(next))
		return (struct blocker){ CAUSE_THREAD, next->source, next->waker - WAKER_THREAD,
					 false };
	if (wait->reason >= REASON_HOLDER)
		return seen_holder(wait);
	/* A time limit may end the wait for a lock, but is not why it was held. */
	if (next->object && span_object(blockers->profile, next)->kind >= OBJECT_LOCK)
		return (struct blocker){ .kind = CAUSE_UNKNOWN };
	return (struct blocker){ .kind = kind_of_end(next) };
}

bool blockers_may_be_threads(const struct blockers *blockers, const struct span *wait)
{
	const struct span *last = last_part(blockers, wait);
	const struct wait_object *object = span_object(blockers->profile, wait);
	u32 queue = blockers->links[last - blockers->history->spans.items].queue;

	return was_woken_by_thread(last) || last->reason >= REASON_HOLDER ||
	       wait->reason >= REASON_HOLDER ||
	       (object && object->kind == OBJECT_INTERPRETER_LOCK) ||
	       (queue && blockers->queue_starts[queue + 1] > blockers->queue_starts[queue]);
}
