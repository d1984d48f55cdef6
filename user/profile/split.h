/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "profile/profile.h"

enum activity {
	ACTIVITY_INTERPRETED,
	ACTIVITY_NATIVE,
	ACTIVITY_SYSTEM,
	ACTIVITY_GC,
	ACTIVITY_WAITING, /* for a CPU too */
	ACTIVITIES,
};

struct activity_times {
	u64 ns[ACTIVITIES], all_ns;
};

/* An interpreted function, or one of its lines if the view has lines. */
struct split_row {
	const struct symbol *symbol;
	struct activity_times self; /* while it was the innermost that has source */
	struct activity_times total; /* while it was on the stack */
};

/* What interpreted code's time went on. Idle threads are left out. */
struct split {
	ARRAY(struct split_row) rows; /* the heaviest first */
	u64 total_ns; /* of all stacks, with or without such code */
};

void split_build(struct split *split, const struct profile *profile, bool by_total);
void split_free(struct split *split);
