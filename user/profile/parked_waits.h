/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

/* Tasks' waits of one kind at one line of their own code, or without any, in one library function. */
struct parked_wait {
	const struct site *site; /* NULL without a stack */
	/* Of its heaviest stack: what that line called, and the own code that called it; or NULL. */
	const struct symbol *callee, *caller;
	u8 state;
	bool is_idle;
	struct tally tally;
	u64 heaviest_ns;
};

/* The time of the tasks with one name, or with one label. */
struct parked_part {
	const char *text;
	u64 ns;
};

struct parked_parts {
	struct parked_part *items;
	size_t count, capacity;
	struct string_table texts;
};

/* Each has the heaviest first. Idle waits come last, and count in nothing else. */
struct parked_waits {
	ARRAY(struct parked_wait) rows;
	size_t nr_busy;
	struct tally total;
	u64 idle_ns;
	struct parked_parts names, labels;
};

/* Takes a profile's member parked. */
void parked_waits_build(struct parked_waits *waits, const struct profile *parked);
void parked_waits_free(struct parked_waits *waits);
