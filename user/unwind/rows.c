// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/rows.h"

#include <hrsampler/x86/code.h>

#include "process/elf_file.h"
#include "unwind/eh_frame.h"
#include "unwind/x86/go_rows.h"

#define SMALLEST_V8_BLOCK (256U << 10)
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

static bool has_dynamic_name(Elf *elf, const char *part)
{
	GElf_Shdr header;
	const u8 *names = elf_section_bytes(elf, ".dynstr", &header);

	return names && memmem(names, header.sh_size, part, strlen(part));
}

static bool holds_v8(Elf *elf)
{
	return has_dynamic_name(elf, "_ZN2v88internal");
}

/* The walk can tell this code by its bytes, but it may never have run, and so not be in memory. */
static void mark_coroutine_ends(const struct binary *binary, struct rows *rows)
{
	struct rows old = *rows;

	*rows = (struct rows){ 0 };
	array_for_each(row, &old) {
		if (row > old.items && hrs_rule_unpack(row[-1].rule).kind == HRS_RULE_NONE &&
		    (u64)row->offset + HRS_CODE_AHEAD <= binary->size &&
		    hrs_leaves_stack(binary->contents + row->offset))
			rows_append(rows, row->offset - 1,
				    (struct hrs_rule){ .kind = HRS_RULE_BEYOND_ROOT });
		array_push(rows, *row);
	}
	array_free(&old);
}

/* V8 links a large block of code from its own compiler, which keeps frame pointers and has no FDE. */
static void cover_v8_builtins(struct rows *rows)
{
	for (size_t i = 0; i + 1 < rows->count; i++) {
		struct hrs_row *row = &rows->items[i];

		if (hrs_rule_unpack(row->rule).kind == HRS_RULE_NONE &&
		    row[1].offset - row->offset >= SMALLEST_V8_BLOCK)
			row->rule =
				hrs_rule_pack((struct hrs_rule){ 16, -16, HRS_RULE_ASSUMED_BP });
	}
}

bool rows_go_beyond_eh_frame(const struct binary *binary, Elf *elf)
{
	return !binary->is_32_bit && (binary->follows_frame_pointers || holds_v8(elf));
}

bool rows_build(struct binary *binary, struct rows *table)
{
	Elf *elf = binary_open_elf(binary);
	struct rows go = { 0 };

	if (elf && !binary->is_32_bit) {
		eh_frame_to_rows(binary, elf, table);
		if (holds_v8(elf))
			cover_v8_builtins(table);
		if (has_dynamic_name(elf, "makecontext"))
			mark_coroutine_ends(binary, table);
		go_to_rows(binary, elf, &go);
	}
	if (go.count)
		splice(table, &go);
	array_free(&go);
	elf_end(elf);
	return table->count && hrs_rows_are_valid(table->items, table->count) &&
	       binary_is_intact(binary);
}
