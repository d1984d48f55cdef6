// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/past_ranges.h"

#include "base/array.h"

/* As in a Fenwick tree: the run that ends with the nth range is as long as n's lowest bit. */
static size_t run_length(size_t n)
{
	return n & -n;
}

static struct range_bounds bounds_of(const struct code_range *range)
{
	const struct mapping *mapping = &range->mapping;

	return (struct range_bounds){ mapping->start, mapping->end, mapping->from_ns,
				      mapping->until_ns };
}

static bool holds(struct range_bounds bounds, u64 address, u64 time_ns)
{
	return address >= bounds.start && address < bounds.end && time_ns >= bounds.from_ns &&
	       time_ns < bounds.until_ns;
}

void past_ranges_add(struct past_ranges *past, struct code_range range)
{
	struct range_bounds run = bounds_of(&range);

	for (size_t n = past->count, before = n + 1 - run_length(n + 1); n > before;
	     n -= run_length(n)) {
		const struct range_bounds *part = &past->items[n - 1].run;

		run.start = min_u64(run.start, part->start);
		run.end = max_u64(run.end, part->end);
		run.from_ns = min_u64(run.from_ns, part->from_ns);
		run.until_ns = max_u64(run.until_ns, part->until_ns);
	}
	array_push(past, (struct past_range){ range, run });
}

struct code_range *past_ranges_find(const struct past_ranges *past, u64 address, u64 time_ns)
{
	for (size_t n = past->count; n;) {
		struct past_range *item = &past->items[n - 1];

		if (!holds(item->run, address, time_ns))
			n -= run_length(n);
		else if (holds(bounds_of(&item->range), address, time_ns))
			return &item->range;
		else
			n--;
	}
	return NULL;
}

void past_ranges_trim(struct past_ranges *past, u64 horizon_ns,
		      void (*dropped)(void *context, const struct code_range *range), void *context)
{
	size_t count = past->count;

	past->count = 0;
	for (size_t i = 0; i < count; i++) {
		if (past->items[i].range.mapping.until_ns >= horizon_ns)
			past_ranges_add(past, past->items[i].range);
		else
			dropped(context, &past->items[i].range);
	}
}
