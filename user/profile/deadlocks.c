// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/deadlocks.h"

#include "base/clock.h"

/* Holders are looked up one after another, so a shorter circle may never have been there at once. */
#define SHORTEST_NS (50 * NS_PER_MS)

/* Its holder's wait, from just before its own end. Those of a circle end together, if at all. */
static const struct span *wait_of_holder(const struct blockers *blockers, const struct span *wait)
{
	const struct history *history = blockers->history;
	u64 time_ns =
		max_u64(earlier_by(wait->to_ns, SHORTEST_NS), (wait->from_ns + wait->to_ns) / 2);
	struct blocker blocker = blockers_at(blockers, wait, time_ns);
	const struct span *next;

	if (!blocker.was_seen)
		return NULL;
	next = history_at(
		history,
		&history->actors.items[history_actor(history, blocker.source, blocker.thread)],
		time_ns, 0);
	return next && span_is_blocked(next) ? last_part(blockers, next) : NULL;
}

static void add_circle(struct deadlocks *deadlocks, const struct blockers *blockers,
		       const struct span *first)
{
	struct deadlock deadlock = { .to_ns = UINT64_MAX };
	const struct span *wait = first;

	do {
		array_push(&deadlock.waits, wait);
		deadlock.from_ns = max_u64(deadlock.from_ns, first_part(blockers, wait)->from_ns);
		deadlock.to_ns = min_u64(deadlock.to_ns, wait->to_ns);
		wait = wait_of_holder(blockers, wait);
	} while (wait != first);
	/* One that was there at the start has lasted long enough, however short the recording is. */
	if (deadlock.to_ns < deadlock.from_ns + (deadlock.from_ns < NS_PER_MS ? 1 : SHORTEST_NS)) {
		array_free(&deadlock.waits);
		return;
	}
	array_for_each(member, &deadlock.waits)
		deadlocks->has_span[*member - blockers->history->spans.items] = true;
	array_push(&deadlocks->all, deadlock);
}

static int compare_deadlocks(const void *left, const void *right)
{
	const struct deadlock *a = left, *b = right;

	return compare_u64(b->to_ns - b->from_ns, a->to_ns - a->from_ns);
}

void deadlocks_find(struct deadlocks *deadlocks, const struct blockers *blockers)
{
	const struct span *spans = blockers->history->spans.items;
	size_t count = blockers->history->spans.count;
	u32 *reached_from = xcalloc(count + 1, sizeof(*reached_from));

	*deadlocks = (struct deadlocks){ .has_span = xcalloc(count + 1, sizeof(bool)) };
	for (size_t i = 0; i < count; i++) {
		const struct span *wait = &spans[i];

		if (wait->reason < REASON_HOLDER || !span_is_blocked(wait) ||
		    wait->flags & SAMPLE_LOST || last_part(blockers, wait) != wait)
			continue;
		for (; wait && !reached_from[wait - spans]; wait = wait_of_holder(blockers, wait))
			reached_from[wait - spans] = i + 1;
		if (wait && reached_from[wait - spans] == i + 1)
			add_circle(deadlocks, blockers, wait);
	}
	array_sort(&deadlocks->all, compare_deadlocks);
	free(reached_from);
}

void deadlocks_free(struct deadlocks *deadlocks)
{
	array_for_each(deadlock, &deadlocks->all) {
		array_free(&deadlock->waits);
		free(deadlock->culprits);
		free(deadlock->objects);
	}
	array_free(&deadlocks->all);
	free(deadlocks->has_span);
}
