/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"
#include "recording/types.h"

/* The functions at one address, outermost first. */
struct locations {
	struct location *items;
	size_t count, capacity;
};

#define MAX_INLINE_DEPTH 255

/* For readers that find them from the inside out. */
static inline void locations_reverse(struct locations *locations)
{
	for (size_t low = 0, high = locations->count; low + 1 < high; low++, high--) {
		struct location swapped = locations->items[low];

		locations->items[low] = locations->items[high - 1];
		locations->items[high - 1] = swapped;
	}
}
