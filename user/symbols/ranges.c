// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/ranges.h"

static int outer_first(const void *a, const void *b)
{
	const struct range *first = a, *second = b;

	if (first->start != second->start)
		return compare_u64(first->start, second->start);
	if (first->end != second->end)
		return compare_u64(second->end, first->end);
	return compare_u64(first->value, second->value);
}

/* From a position plus 1, outwards to the first range that has not ended at the address. */
static u32 still_open(const struct ranges *ranges, u32 position, u64 address)
{
	while (position && ranges->items[position - 1].end <= address)
		position = ranges->items[position - 1].outer;
	return position;
}

void ranges_index(struct ranges *ranges)
{
	array_sort(ranges, outer_first);
	for (u32 i = 0; i < ranges->count; i++)
		ranges->items[i].outer = still_open(ranges, i, ranges->items[i].start);
}

const struct range *ranges_find(const struct ranges *ranges, u64 address)
{
	size_t after = 0;

	for (size_t end = ranges->count; after < end;) {
		size_t middle = after + (end - after) / 2;

		if (ranges->items[middle].start <= address)
			after = middle + 1;
		else
			end = middle;
	}
	after = still_open(ranges, after, address);
	return after ? &ranges->items[after - 1] : NULL;
}

const struct range *ranges_find_outer(const struct ranges *ranges, const struct range *inner,
				      u64 address)
{
	u32 position = still_open(ranges, inner->outer, address);

	return position ? &ranges->items[position - 1] : NULL;
}
