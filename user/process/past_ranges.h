/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/range_tree.h"

struct past_range {
	struct code_range range;
	/* Bounds on a run of ranges that ends with this one, by which a search skips them. */
	struct range_bounds {
		u64 start, end, from_ns, until_ns;
	} run;
};

/* Ranges that are no longer mapped, in the order in which that became known. */
struct past_ranges {
	struct past_range *items;
	size_t count, capacity;
};

void past_ranges_add(struct past_ranges *past, struct code_range range);
/* The last to be added of those that held the address then, or NULL. It writes nothing. */
struct code_range *past_ranges_find(const struct past_ranges *past, u64 address, u64 time_ns);
/* Drops those that ended before the horizon, and tells of each. */
void past_ranges_trim(struct past_ranges *past, u64 horizon_ns,
		      void (*dropped)(void *context, const struct code_range *range),
		      void *context);
