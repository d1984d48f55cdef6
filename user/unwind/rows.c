// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/rows.h"

#include "process/elf_file.h"
#include "unwind/eh_frame.h"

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

	if (elf && !binary->is_32_bit && elf_find_section(elf, ".eh_frame", &header))
		size = header.sh_size;
	elf_end(elf);
	return size;
}

bool rows_build(struct binary *binary, struct rows *table)
{
	Elf *elf = binary_open_elf(binary);

	if (elf && !binary->is_32_bit)
		eh_frame_to_rows(binary, elf, table);
	elf_end(elf);
	return table->count && hrs_rows_are_valid(table->items, table->count) &&
	       binary_is_intact(binary);
}
