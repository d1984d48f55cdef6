/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"

/* Entries may share one long list of ranges, which would otherwise multiply without bound. */
#define MAX_RANGES (4 << 20)

struct range {
	u64 start, end;
	u32 value;
	u32 outer; /* ranges.c's */
};

/* Ranges of addresses that may lie inside each other. All zeroes is an empty set. */
struct ranges {
	struct range *items;
	size_t count, capacity;
};

/* Call it once all are added. Of equal ranges, the one with the higher value is the inner. */
void ranges_index(struct ranges *ranges);
/* The innermost range around an address, or NULL. */
const struct range *ranges_find(const struct ranges *ranges, u64 address);
/* The next one out, or NULL. */
const struct range *ranges_find_outer(const struct ranges *ranges, const struct range *inner,
				      u64 address);
