/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/causes.h"

#define PLACE_DEPTH 4

/* Causes as a person would tell them. Every string is clean, and lives as long as the blame. */

/* Threads of one name, but for a number in it. */
struct who {
	const char *name; /* of one of them, or its process's title */
	u32 pid, tid;
	bool are_several;
};

/* Where chains with one end lead. */
struct story {
	enum cause_kind end;
	/* The rest is set only if there is a thread in them. */
	struct who culprit; /* the last */
	struct who via; /* the first, if that is another; otherwise its name is NULL */
	enum state state; /* of the culprit; STATE_COUNT if it has no sample */
	const char *place; /* where the culprit mostly was, or "" */
	double place_percent;
};

/* The waits of some threads in one place that have one story. */
struct blame_row {
	struct who victim;
	u32 nr_threads; /* that waited there, for whatever cause */
	const char *place;
	const char *object; /* NULL for none, or for several */
	enum state state;
	bool is_for_work; /* they are a pool, and wait to be given something to do */
	u64 ns;
	struct story story; /* unless the wait is for a CPU, or the thread was stopped */
};

/* Idle threads are left out. What most deserves a look comes first. */
struct blame {
	const struct profile *profile;
	ARRAY(struct blame_row) rows;
	u64 total_ns; /* of all threads that are not idle */
	bool *own;
	u32 *group_of_origin; /* plus 1 */
	struct map row_of; /* by group and end, plus 1 */
	struct string_table strings;
};

/* The profile must have causes. It keeps at most so many rows, unless that is 0. */
void blame_build(struct blame *blame, const struct profile *profile, size_t limit);
void blame_free(struct blame *blame);

/* The row, plus 1, that has a wait's time with this chain, which is 0 if it is for a CPU. Or 0. */
u32 blame_row_of(const struct blame *blame, const struct trace *trace, u32 cause);
/* That of the chains that weigh most together. There must be one at least. */
struct story blame_story(struct blame *blame, const struct cause_shares *shares);
/* The calls by which a programmer knows a trace, innermost first: "fsync < save < main". */
const char *blame_place(struct blame *blame, const struct trace *trace, size_t depth);
struct who blame_who(const struct profile *profile, const struct trace *trace);
