// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/stack_table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"

#define NR_BUCKETS (1U << 15)
#define WAYS 4

/* With the bucket's number, this keeps 111 bits of a stack's hash. */
struct stack_slot {
	u64 low;
	u32 high;
	u32 number; /* 0 in a free slot */
};

void stack_table_init(struct stack_table *table)
{
	table->slots = xcalloc((size_t)NR_BUCKETS * WAYS, sizeof(*table->slots));
}

void stack_table_deinit(struct stack_table *table)
{
	free(table->slots);
}

u32 stack_table_intern(struct stack_table *table, const u32 *frames, u32 depth, u32 new_number)
{
	XXH128_hash_t hash = XXH3_128bits(frames, depth * sizeof(*frames));
	struct stack_slot *bucket = table->slots + (hash.high64 >> 32) % NR_BUCKETS * WAYS;
	struct stack_slot wanted = { hash.low64, (u32)hash.high64, new_number };
	size_t at = 0;

	while (at < WAYS - 1 && (bucket[at].low != wanted.low || bucket[at].high != wanted.high))
		at++;
	if (bucket[at].low == wanted.low && bucket[at].high == wanted.high && bucket[at].number)
		wanted.number = bucket[at].number;
	/* The latest goes first, so the one that drops out is the longest unused. */
	for (; at; at--)
		bucket[at] = bucket[at - 1];
	bucket[0] = wanted;
	return wanted.number;
}
