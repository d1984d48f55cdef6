/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/blockers.h"

/* A thread as it stood while it held up another. */
struct culprit {
	struct trace trace; /* only its stack and state count */
	const struct thread *thread;
	bool has_sample; /* otherwise only its name is known */
	/* chains_name() sets these. */
	u32 site; /* [blocked by NAME] */
	struct path path;
};

/* A link of a chain, which runs from a wait through the threads that it waits for to its end. */
struct cause {
	u32 culprit, next; /* 0 in a link that only ends a chain; next may be 0 in others too */
	u32 last_culprit; /* of the whole chain from here, or 0 */
	enum cause_kind end; /* CAUSE_THREAD if that one was running, runnable or stopped */
	u32 site; /* of a link that only ends a chain */
};

/* Chains are interned, and known by their first link's number. Number 0 of each table is none. */
struct chains {
	struct profile *profile;
	const struct blockers *blockers;
	const bool *is_deadlocked; /* by span */
	ARRAY(struct culprit) culprits;
	ARRAY(struct cause) causes;
	struct map culprit_of, cause_of;
	u32 *culprit_of_span;
	size_t nr_named;
};

void chains_init(struct chains *chains, struct profile *profile, const struct blockers *blockers,
		 const bool *is_deadlocked);
void chains_free(struct chains *chains);

/* The chain of a blocked wait at a time within it. */
u32 chains_follow(struct chains *chains, const struct span *wait, u64 time_ns);
u32 chains_culprit(struct chains *chains, const struct span *span);
/* Gives sites to the culprits so far. */
void chains_name(struct chains *chains, const struct functions *functions);
/* Appends a chain's sites. */
void chains_expand(const struct chains *chains, u32 cause, struct path *path);

/* "timer", "cause unknown"; "thread" for CAUSE_THREAD */
const char *cause_kind_name(enum cause_kind kind);
