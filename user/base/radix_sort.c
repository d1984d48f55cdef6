// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/radix_sort.h"

#include <string.h>

#include "base/alloc.h"

#define DIGIT_BITS 8
#define DIGITS (1 << DIGIT_BITS)

static void sort_by_digit(const struct keyed *from, struct keyed *to, size_t count, int shift)
{
	size_t starts[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		starts[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t i = 1; i < DIGITS; i++)
		starts[i] += starts[i - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void radix_sort(struct keyed *items, size_t count)
{
	struct keyed *from = items, *to, *spare;
	bool is_sorted = true;
	u64 varying = 0;

	for (size_t i = 1; i < count; i++) {
		varying |= items[i].key ^ items[0].key;
		is_sorted &= items[i - 1].key <= items[i].key;
	}
	if (is_sorted)
		return;
	spare = xreallocarray(NULL, count, sizeof(*spare));
	for (int shift = __builtin_ctzll(varying); shift < 64 && varying >> shift;
	     shift += DIGIT_BITS) {
		to = from == items ? spare : items;
		sort_by_digit(from, to, count, shift);
		from = to;
	}
	if (from != items)
		memcpy(items, from, count * sizeof(*items));
	free(spare);
}
