// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Optimised code is followed by a table of its calls. An entry has where the call ends, its exit's
 * number, that exit's offset plus 1, and more; a word in the header says how wide each is.
 */
#include "base/cursor.h"
#include "runtimes/v8/v8.h"

#define MAGLEV_HEADER 16

struct safepoints v8_read_safepoints(struct vm_walk *walk, const struct js_code *code,
				     bool is_maglev)
{
	struct vm_memory *memory = walk->vm->memory;
	u64 header = code->start + code->size;
	u64 count_at = header + layout_of(walk)->release->safepoints_count;
	u32 count = memory_int(memory, count_at), widths = memory_int(memory, count_at + 4);
	struct safepoints table = { .offset_width = widths >> 4 & 7,
				    .number_width = widths >> 7 & 7 };
	u8 *entries;
	u64 size;

	table.entry_size =
		2 * table.offset_width + table.number_width + is_maglev + (widths >> 1 & 7);
	size = (u64)count * table.entry_size;
	/* The lowest bit says whether any call has an exit. */
	if (!(widths & 1) || !table.offset_width || size > LARGEST_TABLE)
		return (struct safepoints){ 0 };
	entries = store_alloc(&walk->vm->store, size);
	memory_read(memory, is_maglev ? header + MAGLEV_HEADER : count_at + 8, entries, size);
	table.entries = entries;
	table.count = count;
	return table;
}

struct safepoint safepoint_at(const struct safepoints *table, u32 index)
{
	struct cursor entry =
		cursor_over(table->entries + (size_t)index * table->entry_size, table->entry_size);
	u32 end = cursor_fixed(&entry, table->offset_width);

	cursor_take(&entry, table->number_width);
	return (struct safepoint){ end, cursor_fixed(&entry, table->offset_width) - 1 };
}

u32 safepoint_call_end(const struct safepoints *table, u32 return_offset)
{
	for (u32 i = 0; i < table->count; i++) {
		struct safepoint call = safepoint_at(table, i);

		if (call.end == return_offset || call.exit == return_offset)
			return call.end;
	}
	return 0;
}
