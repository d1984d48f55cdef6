// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/file_rules.h"

#include "symbols/dwarf_file.h"
#include "unwind/x86/gaps.h"

#define LARGEST_DEBUG_FRAME (64U << 20)

struct file_rules *file_rules_create(struct binary *binary)
{
	struct file_rules *file = xcalloc(1, sizeof(*file));
	GElf_Ehdr header;

	file->binary = binary;
	file->elf = binary_open_elf(binary);
	if (!file->elf)
		return file;
	file->eh_frame = dwarf_getcfi_elf(file->elf);
	if (gelf_getehdr(file->elf, &header) && header.e_entry)
		binary_offset_of(binary, header.e_entry, &file->entry_offset);
	return file;
}

void file_rules_destroy(struct file_rules *file)
{
	map_for_each(rule, &file->by_offset)
		rule_destroy(rule->pointer);
	map_free(&file->by_offset);
	array_free(&file->rows);
	dwarf_end(file->dwarf);
	if (file->dwarf_file)
		dwarf_file_close(file->dwarf_file);
	dwarf_cfi_end(file->eh_frame);
	elf_end(file->elf);
	free(file);
}

static Dwarf_CFI *debug_frame(struct file_rules *file)
{
	if (!file->has_tried_debug_frame && elf_has_dwarf(file->elf, DWARF_FOR_UNWINDING)) {
		file->dwarf_file = dwarf_file_open(file->elf, DWARF_FOR_UNWINDING,
						   LARGEST_DEBUG_FRAME, &(struct error){ "" });
		file->dwarf = file->dwarf_file ? dwarf_file_begin(file->dwarf_file) : NULL;
	}
	file->has_tried_debug_frame = true;
	return dwarf_getcfi(file->dwarf);
}

static struct frame_rule *ask_libdw(Dwarf_CFI *information, u64 address, const struct abi *abi)
{
	struct frame_rule *rule;
	Dwarf_Frame *frame;

	if (!information || dwarf_cfi_addrframe(information, address, &frame))
		return NULL;
	rule = rule_from_libdw(frame, abi);
	free(frame);
	return rule;
}

static struct frame_rule *ask_rows(struct file_rules *file, u64 offset)
{
	struct hrs_rule rule;

	if (!file->has_tried_rows && rows_go_beyond_eh_frame(file->binary, file->elf) &&
	    !rows_build(file->binary, &file->rows))
		array_free(&file->rows);
	file->has_tried_rows = true;
	rule = hrs_rows_find(file->rows.items, file->rows.count, offset);
	return rule.kind == HRS_RULE_NONE ? NULL : rule_from_compact(rule, &abi_x86_64);
}

static struct frame_rule *work_out(struct file_rules *file, u64 offset, bool is_exact)
{
	const struct abi *abi = file->binary->is_32_bit ? &abi_i386 : &abi_x86_64;
	struct frame_rule *rule;
	u64 address;

	if (!binary_address_of(file->binary, offset, &address))
		return rule_create(FRAME_UNKNOWN, NULL, NULL, 0);
	rule = ask_libdw(file->eh_frame, address, abi);
	if (!rule)
		rule = ask_rows(file, offset);
	if (!rule)
		rule = ask_libdw(debug_frame(file), address, abi);
	return rule ?: gap_rule(file->binary, file->entry_offset, offset, is_exact);
}

const struct frame_rule *file_rules_find(struct file_rules *file, u64 offset, bool is_exact)
{
	u64 key = offset * 2 + is_exact;
	struct frame_rule *rule = map_get_pointer(&file->by_offset, key);

	if (!rule) {
		rule = work_out(file, offset, is_exact);
		map_set_pointer(&file->by_offset, key, rule);
	}
	return rule;
}
