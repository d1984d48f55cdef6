/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <string.h>

#include "base/types.h"

/*
 * The stacks that a writer remembers: up to 131,072 of any depth, by their hashes, in 2 MiB. To
 * forget one costs a second copy of it in the file and nothing else.
 */
struct stack_table {
	struct stack_slot *slots;
};

void stack_table_init(struct stack_table *table);
void stack_table_deinit(struct stack_table *table);

/* The number of an equal stack. If there is none, this one is remembered as new_number, not 0. */
u32 stack_table_intern(struct stack_table *table, const u32 *frames, u32 depth, u32 new_number);

/* How many frames two stacks share from the root, of which both have at least depth. */
static inline u32 common_root(const u32 *a, const u32 *b, u32 depth)
{
	size_t same = 0, steps_end = depth & ~3U;

	while (same != steps_end && !memcmp(a + same, b + same, 2 * sizeof(*a)) &&
	       !memcmp(a + same + 2, b + same + 2, 2 * sizeof(*a)))
		same += 4;
	while (same < depth && a[same] == b[same])
		same++;
	return same;
}
