// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/patches.h"

/* Beyond this, a file's further places stay with the copy. */
#define MAX_PATCHES 100000

/* A value has the packed rule in its upper half, and twice the size in its lower. */
#define APPLIED 1

enum patch_state patches_add(struct patches *patches, const struct patch *patch)
{
	u64 known = map_get(&patches->by_offset, patch->offset);

	if (known)
		return known & APPLIED ? PATCH_APPLIED : PATCH_WAITING;
	if (patches->by_offset.count < MAX_PATCHES)
		map_set(&patches->by_offset, patch->offset,
			(u64)hrs_rule_pack(patch->rule) << 32 | (u32)(patch->size * 2));
	return PATCH_NEW;
}

static int by_key(const void *a, const void *b)
{
	return compare_u64(((const struct map_slot *)a)->key, ((const struct map_slot *)b)->key);
}

static void apply(struct patches *patches, struct rows *table)
{
	ARRAY(struct map_slot) sorted = { 0 };
	struct rows old = *table;
	size_t at = 0;
	u64 done = 0;

	if (!patches->by_offset.count)
		return;
	map_for_each(slot, &patches->by_offset) {
		slot->value |= APPLIED;
		array_push(&sorted, *slot);
	}
	array_sort(&sorted, by_key);
	*table = (struct rows){ 0 };
	array_for_each(patch, &sorted) {
		if (patch->key < done)
			continue;
		for (; at < old.count && old.items[at].offset < patch->key; at++)
			rows_append(table, old.items[at].offset,
				    hrs_rule_unpack(old.items[at].rule));
		done = patch->key + (u32)patch->value / 2;
		rows_append(table, patch->key, hrs_rule_unpack(patch->value >> 32));
		rows_append(table, done, hrs_rows_find(old.items, old.count, done));
		while (at < old.count && old.items[at].offset <= done)
			at++;
	}
	for (; at < old.count; at++)
		array_push(table, old.items[at]);
	array_free(&old);
	array_free(&sorted);
}

bool rows_build_patched(struct binary *binary, struct patches *patches, struct rows *table)
{
	bool is_sound = rows_build(binary, table) || (!table->count && binary_is_intact(binary));

	apply(patches, table);
	return is_sound && table->count;
}

void patches_free(struct patches *patches)
{
	map_free(&patches->by_offset);
}
