// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/stack_table.h"

#include <string.h>

#include "base/alloc.h"
#include "base/map.h"

#define FIRST_SLOTS (1U << 10)
#define MAX_SLOTS (1U << 19)
#define MAX_WORDS (3U << 20)

struct stack_slot {
	u32 hash;
	u32 frames; /* an index in words; 0 in a free slot */
};

void stack_table_init(struct stack_table *table)
{
	*table = (struct stack_table){
		.slots = xcalloc(FIRST_SLOTS, sizeof(struct stack_slot)),
		.words = xreallocarray(NULL, MAX_WORDS, sizeof(u32)),
		.nr_slots = FIRST_SLOTS,
	};
}

void stack_table_deinit(struct stack_table *table)
{
	free(table->slots);
	free(table->words);
}

/* Four frames a step, since deep stacks are hashed at every sample. */
static u32 hash_frames(const u32 *frames, u32 depth)
{
	const u32 *end = frames + depth, *steps_end = frames + (depth & ~3U);
	u64 hash = depth, pair[2];

	for (; frames < steps_end; frames += 4) {
		memcpy(pair, frames, sizeof(pair));
		hash = hash_u64((hash + pair[0]) * 0xff51afd7ed558ccdULL + pair[1]);
	}
	for (; frames < end; frames++)
		hash = hash * 0xff51afd7ed558ccdULL + *frames;
	return hash_u64(hash);
}

static void grow(struct stack_table *table)
{
	u32 nr_slots = min_u64((u64)table->nr_slots * 8, MAX_SLOTS);
	struct stack_slot *slots = xcalloc(nr_slots, sizeof(*slots));

	for (u32 i = 0; i < table->nr_slots; i++) {
		u32 at = table->slots[i].hash;

		if (!table->slots[i].frames)
			continue;
		while (slots[at & (nr_slots - 1)].frames)
			at++;
		slots[at & (nr_slots - 1)] = table->slots[i];
	}
	free(table->slots);
	table->slots = slots;
	table->nr_slots = nr_slots;
}

static void make_room(struct stack_table *table, u32 depth)
{
	if (table->nr_words + 2 + depth > MAX_WORDS || table->nr_stacks == MAX_SLOTS / 2) {
		memset(table->slots, 0, table->nr_slots * sizeof(*table->slots));
		table->nr_stacks = table->nr_words = 0;
	} else if (table->nr_stacks == table->nr_slots / 2) {
		grow(table);
	}
}

u32 stack_table_intern(struct stack_table *table, const u32 *frames, u32 depth, u32 new_number)
{
	make_room(table, depth);

	u32 hash = hash_frames(frames, depth), mask = table->nr_slots - 1, at = hash & mask;
	size_t size = depth * sizeof(*frames);

	for (; table->slots[at].frames; at = (at + 1) & mask) {
		const u32 *known = table->words + table->slots[at].frames;

		if (table->slots[at].hash == hash && known[-1] == depth &&
		    !memcmp(known, frames, size))
			return known[-2];
	}
	table->words[table->nr_words++] = new_number;
	table->words[table->nr_words++] = depth;
	table->slots[at] = (struct stack_slot){ hash, table->nr_words };
	memcpy(table->words + table->nr_words, frames, size);
	table->nr_words += depth;
	table->nr_stacks++;
	return new_number;
}
