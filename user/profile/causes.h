/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/chains.h"
#include "profile/deadlocks.h"

/* Time that one chain stands for. */
struct cause_share {
	u32 cause;
	u64 ns;
};

struct cause_shares {
	struct cause_share *items;
	size_t count, capacity;
};

/* One wait, with all of its parts. */
struct long_wait {
	u64 from_ns, to_ns;
	const struct trace *trace; /* among the origins */
	const char *object; /* or NULL */
	struct cause_shares causes; /* none if it was for a CPU */
};

/* The causes of a profile's waits. A profile has them if its view asks, and it has waits. */
struct causes {
	struct history history;
	struct blockers blockers;
	struct deadlocks deadlocks;
	struct chains chains;
	/* The traces as they are without causes. The task is NO_TASK in one that a filter refuses. */
	ARRAY(struct trace) origins;
	/* The blocked waits among them, divided by their chains. */
	struct explained_traces {
		struct explained {
			u32 origin, cause;
			u64 ns;
		} * items;
		size_t count, capacity;
	} explained;
	/* For a view that keeps events: each counted wait's chains, in the order of time. */
	struct cause_shares runs;
	u32 *first_run; /* by span, with one more for the end */
	ARRAY(struct long_wait) longest;
};

#define NO_TASK UINT32_MAX

/*
 * profile_finish() calls the first with named traces, and with --causes they are then divided. It
 * calls the second once they are filtered and have their tasks.
 */
void causes_find(struct profile *profile, const struct functions *functions);
void causes_finish(struct profile *profile, const struct functions *functions);
void causes_free(struct causes *causes);

/* A wait's chains, not to be freed. With --causes it has none, since its trace has the one. */
struct cause_shares event_causes(const struct profile *profile, const struct event *event);
/* What it waited on, or NULL. It is not clean. */
const char *event_object(const struct profile *profile, const struct event *event);

/* Whether the filters let any of its waits through. */
bool deadlock_is_shown(const struct profile *profile, const struct deadlock *deadlock);

static inline const struct cause *cause_at(const struct profile *profile, u32 cause)
{
	return &profile->causes->chains.causes.items[cause];
}

static inline const struct culprit *culprit_at(const struct profile *profile, u32 culprit)
{
	return &profile->causes->chains.culprits.items[culprit];
}

/* One of its threads, counted round the circle. */
static inline const struct trace *deadlock_member(const struct profile *profile,
						  const struct deadlock *deadlock, size_t index)
{
	return &culprit_at(profile, deadlock->culprits[index % (deadlock->waits.count ?: 1)])
			->trace;
}
