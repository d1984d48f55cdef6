/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/radix_sort.h"
#include "profile/profile.h"

/* What every thread did at each time, whatever the view's filters. */

#define NO_TRACE UINT32_MAX

/* A sample. Its numbers are those of its source, and its times those of the profile. */
struct span {
	u64 from_ns, to_ns; /* equal for a running sample */
	u64 weight_ns; /* of a wait, the part that the profile counts */
	u32 trace; /* in which the profile counts it, or NO_TRACE */
	u32 source, thread, stack, waker, reason, object;
	u32 cpu;
	u16 flags;
	u8 state;
};

/* A thread of the system, under all of its names and in all sources. */
struct actor {
	u32 first, count; /* in the history's order */
	u32 process;
};

struct history {
	ARRAY(struct span) spans;
	/* history_index() sets the rest. */
	ARRAY(struct actor) actors;
	struct actor *processes; /* the spans of whichever thread held its interpreter's lock */
	ARRAY(struct actor) cpus; /* the running samples of each, in each source */
	struct map cpu_of; /* to a place in that, plus 1 */
	bool *is_recorded; /* by process: it has a sample */
	u32 **actor_of; /* by source and thread */
	u32 nr_sources;
	struct keyed *order; /* the spans' starts and numbers, each actor's by time */
};

void history_free(struct history *history);
void history_index(struct history *history, const struct profile *profile);

/* The sample that stands for it at a time, or NULL. */
const struct span *history_at(const struct history *history, const struct actor *actor, u64 time_ns,
			      u64 period_ns);

/* The sample of another thread that ran in place of one that it had preempted, or NULL. */
const struct span *history_preemptor(const struct history *history, const struct span *runnable,
				     u64 time_ns, const struct recording_header *header);

static inline u32 history_actor(const struct history *history, u32 source, u32 thread)
{
	return history->actor_of[source][thread];
}

static inline bool span_is_blocked(const struct span *span)
{
	return span->state == STATE_IO_WAIT || span->state == STATE_LOCK_WAIT ||
	       span->state == STATE_SLEEP || span->state == STATE_WAIT;
}

static inline const struct wait_object *span_object(const struct profile *profile,
						    const struct span *span)
{
	return span->object ? &profile->sources.items[span->source]
				       .recording->objects.items[span->object - 1] :
			      NULL;
}
