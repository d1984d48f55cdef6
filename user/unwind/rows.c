// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/rows.h"

#include "process/elf_file.h"
#include "unwind/eh_frame.h"
#include "unwind/go_rows.h"

#define GO_BYTES_PER_TABLE_BYTE 64

void rows_append(struct rows *table, u64 offset, struct hrs_rule rule)
{
	struct hrs_row row = { offset, hrs_rule_pack(rule) };

	if (offset > UINT32_MAX)
		return;
	if (table->count && table->items[table->count - 1].offset == offset)
		table->count--;
	if (!table->count || table->items[table->count - 1].rule != row.rule)
		array_push(table, row);
}

size_t rows_source_size(struct binary *binary)
{
	Elf *elf = binary_open_elf(binary);
	GElf_Shdr header;
	size_t size = 0;

	if (elf && !binary->is_32_bit) {
		if (elf_find_section(elf, ".eh_frame", &header))
			size = header.sh_size;
		if (binary->follows_frame_pointers)
			size += binary->size / GO_BYTES_PER_TABLE_BYTE;
	}
	elf_end(elf);
	return size;
}

/* Go's code lies in one piece, with any C code before or after it. */
static void splice(struct rows *rows, const struct rows *inner)
{
	struct rows outer = *rows;
	size_t at = 0;

	*rows = (struct rows){ 0 };
	for (; at < outer.count && outer.items[at].offset < inner->items[0].offset; at++)
		array_push(rows, outer.items[at]);
	array_for_each(row, inner)
		array_push(rows, *row);
	for (; at < outer.count; at++) {
		if (outer.items[at].offset >= inner->items[inner->count - 1].offset)
			rows_append(rows, outer.items[at].offset,
				    hrs_rule_unpack(outer.items[at].rule));
	}
	array_free(&outer);
}

bool rows_build(struct binary *binary, struct rows *table)
{
	Elf *elf = binary_open_elf(binary);
	struct rows go = { 0 };

	if (elf && !binary->is_32_bit) {
		eh_frame_to_rows(binary, elf, table);
		go_to_rows(binary, elf, &go);
	}
	if (go.count)
		splice(table, &go);
	array_free(&go);
	elf_end(elf);
	return table->count && hrs_rows_are_valid(table->items, table->count) &&
	       binary_is_intact(binary);
}
