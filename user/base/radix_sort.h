/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

struct keyed {
	u64 key;
	u32 value;
};

/* Stable, and linear in the count. */
void radix_sort(struct keyed *items, size_t count);

/* In sorted items: the place of the first whose key is greater. */
static inline size_t keyed_after(const struct keyed *items, size_t count, u64 key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (items[middle].key <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}
