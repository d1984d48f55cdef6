/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/history.h"

/*
 * Who held up a wait at a time. The waiters of a lock form a queue, and whoever has the lock is the
 * next to wake one of them. So that is the holder, and not whoever woke this waiter in the end.
 */
struct blockers {
	const struct profile *profile;
	const struct history *history;
	struct wait_links *links; /* by span */
	u32 *queue_starts; /* in wakes, with one more for the end */
	struct keyed *wakes; /* the ends and numbers of the waits that a thread ended, by queue */
};

/* A wait may be cut into parts, by time limits, signals and the ends of files. */
struct wait_links {
	u32 first, last; /* of the parts */
	u32 queue; /* in the last part; 0 for none */
};

/* What a chain of waits ends in. */
enum cause_kind {
	CAUSE_THREAD,
	CAUSE_TIMER,
	CAUSE_DISK,
	CAUSE_NETWORK,
	CAUSE_INTERRUPT,
	CAUSE_UNKNOWN,
	CAUSE_DEADLOCK,
	CAUSE_NOT_RECORDED, /* a thread that is no target */
	CAUSE_RUNNING, /* a thread that ran, in a recording of waits alone */
	CAUSE_KINDS,
};

struct blocker {
	enum cause_kind kind;
	/* For CAUSE_THREAD */
	u32 source, thread;
	bool was_seen; /* to hold it, as opposed to being inferred from a wake-up */
};

void blockers_init(struct blockers *blockers, const struct profile *profile,
		   const struct history *history);
void blockers_free(struct blockers *blockers);

/* The wait must be blocked. */
struct blocker blockers_at(const struct blockers *blockers, const struct span *wait, u64 time_ns);
/* False if no thread holds it up at any time. */
bool blockers_may_be_threads(const struct blockers *blockers, const struct span *wait);

static inline const struct span *first_part(const struct blockers *blockers,
					    const struct span *wait)
{
	const struct span *spans = blockers->history->spans.items;

	return &spans[blockers->links[blockers->links[wait - spans].last].first];
}

static inline const struct span *last_part(const struct blockers *blockers, const struct span *wait)
{
	const struct span *spans = blockers->history->spans.items;

	return &spans[blockers->links[wait - spans].last];
}
