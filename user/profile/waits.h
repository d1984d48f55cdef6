/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/* Waits of one kind in one place, as a programmer would name it: "fsync < save < main". */
struct wait_row {
	const char *place;
	const char *thread; /* the name of the first thread that waited there */
	const char *waker; /* "" if there was none, or without --wakers */
	u8 state;
	u32 nr_threads;
	bool mixed_names; /* of those threads */
	struct tally tally;
	u64 waker_ns; /* of all rows with its waker */
};

/* Grouped by waker; the longest first. */
struct wait_table {
	ARRAY(struct wait_row) rows;
	struct string_table strings;
};

/* The place of a wait with this path. To be freed. */
char *wait_place(const struct symbols *symbols, const struct path *path);

static inline enum state wait_state(const struct trace *trace)
{
	return trace->state != STATE_RUNNING && (trace->flags & SAMPLE_UNSEEN) == SAMPLE_LOST ?
		       STATE_LOST_WAIT :
		       trace->state;
}

/* Of the idle threads, or of the others. */
void wait_table_build(struct wait_table *table, const struct profile *profile, bool idle);
void wait_table_free(struct wait_table *table);
