// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf_aranges.h"

#define VERSION 2
#define LISTED_TWICE UINT64_MAX

struct set {
	u64 unit_offset;
	size_t word;
	struct cursor pairs;
};

/* Only the usual form is read: 32-bit DWARF without segments. */
static bool take_set(struct cursor *section, struct set *set)
{
	u64 size = cursor_fixed(section, 4);
	const u8 *bytes = cursor_take(section, size);

	if (!bytes)
		return false;
	set->pairs = cursor_over(bytes, size);
	if (cursor_fixed(&set->pairs, 2) != VERSION)
		return false;
	set->unit_offset = cursor_fixed(&set->pairs, 4);
	set->word = cursor_fixed(&set->pairs, 1);
	/* The size of a segment, and then padding up to the size of a pair. */
	return !cursor_fixed(&set->pairs, 1) && cursor_take(&set->pairs, 4) &&
	       (set->word == 4 || set->word == 8);
}

void aranges_init(struct aranges *aranges, struct cursor section)
{
	struct cursor rest = section;
	struct set set;

	*aranges = (struct aranges){ .section = section };
	for (u64 at = 0; take_set(&rest, &set); at = rest.at - section.at)
		map_set(&aranges->set_of, set.unit_offset,
			map_get(&aranges->set_of, set.unit_offset) ? LISTED_TWICE : at + 1);
}

void aranges_deinit(struct aranges *aranges)
{
	map_free(&aranges->set_of);
}

bool aranges_add(struct aranges *aranges, u64 unit_offset, u32 value, struct ranges *ranges)
{
	u64 place = map_get(&aranges->set_of, unit_offset);
	struct cursor rest = aranges->section;
	struct set set;

	if (!place || place == LISTED_TWICE || !cursor_take(&rest, place - 1) ||
	    !take_set(&rest, &set))
		return false;
	while (ranges->count < MAX_RANGES && cursor_left(&set.pairs) >= 2 * set.word) {
		u64 start = cursor_fixed(&set.pairs, set.word);
		u64 end = start + cursor_fixed(&set.pairs, set.word);

		/* Linkers put 0 or 1 for code that they have dropped. */
		if (start > 1 && start < end)
			array_push(ranges,
				   (struct range){ .start = start, .end = end, .value = value });
	}
	return true;
}
