// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/map.h"
#include "process/elf_file.h"
#include "unwind/cfi_program.h"

struct function {
	u64 offset, size;
	const struct cie *cie;
	struct cursor program;
};

struct section {
	const u8 *identity;
	Elf_Data data;
	u64 address;
	struct map cies; /* by offset */
};

/* False for an encoding that needs more than the section itself. */
static bool read_pointer(const struct section *section, struct cursor *cursor, u8 encoding,
			 u64 *value)
{
	u64 place = section->address + (cursor->at - (const u8 *)section->data.d_buf);

	switch (encoding & 0x0f) {
	case DW_EH_PE_sdata4:
		*value = (s32)cursor_fixed(cursor, 4);
		break;
	case DW_EH_PE_udata4:
		*value = cursor_fixed(cursor, 4);
		break;
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		*value = cursor_fixed(cursor, 8);
		break;
	default:
		return false;
	}
	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		*value += place;
	else if (encoding & 0xf0)
		return false;
	return !cursor->failed;
}

static bool read_augmentation(const struct section *section, const Dwarf_CIE *entry,
			      struct cie *cie)
{
	struct cursor data = cursor_over(entry->augmentation_data, entry->augmentation_data_size);
	const char *letter = entry->augmentation;
	u64 personality;

	cie->has_augmentation = *letter == 'z';
	for (letter += cie->has_augmentation; *letter; letter++) {
		if (*letter == 'R')
			cie->pointer_encoding = cursor_fixed(&data, 1);
		else if (*letter == 'L')
			cursor_fixed(&data, 1);
		else if (*letter == 'S')
			cie->is_signal = true;
		else if (*letter != 'P' ||
			 !read_pointer(section, &data, cursor_fixed(&data, 1) & 0x0f, &personality))
			return false;
	}
	return !data.failed;
}

static const struct cie *find_cie(struct section *section, Dwarf_Off offset)
{
	struct cie *cie = map_get_pointer(&section->cies, offset);
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (cie)
		return cie;
	cie = xcalloc(1, sizeof(*cie));
	map_set_pointer(&section->cies, offset, cie);
	if (dwarf_next_cfi(section->identity, &section->data, true, offset, &next, &entry) ||
	    !dwarf_cfi_cie_p(&entry) || entry.cie.return_address_register != DWARF_PC ||
	    !read_augmentation(section, &entry.cie, cie))
		return cie;
	cie->code_factor = entry.cie.code_alignment_factor;
	cie->data_factor = entry.cie.data_alignment_factor;
	cie->is_usable =
		cfi_run_initial(cie, (struct cursor){ .at = entry.cie.initial_instructions,
						      .end = entry.cie.initial_instructions_end });
	return cie;
}

static bool read_function(struct section *section, const struct binary *binary,
			  const Dwarf_FDE *entry, struct function *function)
{
	const struct cie *cie = find_cie(section, entry->CIE_pointer);
	struct cursor rest = { .at = entry->start, .end = entry->end };
	u64 address;

	if (!cie->is_usable || !rest.at ||
	    !read_pointer(section, &rest, cie->pointer_encoding, &address) ||
	    !read_pointer(section, &rest, cie->pointer_encoding & 0x0f, &function->size))
		return false;
	if (cie->has_augmentation)
		cursor_take(&rest, cursor_uleb(&rest));
	function->cie = cie;
	function->program = rest;
	return !rest.failed && function->size &&
	       binary_offset_of(binary, address, &function->offset) &&
	       function->offset < binary->size && function->size <= binary->size - function->offset;
}

static int compare_functions(const void *a, const void *b)
{
	return compare_u64(((const struct function *)a)->offset,
			   ((const struct function *)b)->offset);
}

static void free_cies(struct section *section)
{
	map_for_each(slot, &section->cies)
		free(slot->pointer);
	map_free(&section->cies);
}

void eh_frame_function_to_rows(const struct binary *binary, const struct function_bounds *bounds,
			       const struct range *found, struct rows *table)
{
	struct section section = { (const u8 *)elf_getident(bounds->elf, NULL), bounds->entries,
				   .address = bounds->entries_address };
	struct function function;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!dwarf_next_cfi(section.identity, &section.data, true, found->value, &next, &entry) &&
	    !dwarf_cfi_cie_p(&entry) && read_function(&section, binary, &entry.fde, &function))
		cfi_run(function.cie, function.program, function.offset,
			function.offset + function.size, table);
	free_cies(&section);
}

void eh_frame_to_rows(const struct binary *binary, Elf *elf, struct rows *table)
{
	struct section section = { .identity = (const u8 *)elf_getident(elf, NULL) };
	ARRAY(struct function) functions = { 0 };
	Dwarf_Off at = 0, next;
	Dwarf_CFI_Entry entry;
	GElf_Shdr header;
	u64 done = 0;

	section.data.d_buf = (void *)elf_section_bytes(elf, ".eh_frame", &header);
	if (!section.data.d_buf || !section.identity)
		return;
	section.data.d_size = header.sh_size;
	section.address = header.sh_addr;
	for (;
	     !dwarf_next_cfi(section.identity, &section.data, true, at, &next, &entry) && next > at;
	     at = next) {
		struct function function;

		if (!dwarf_cfi_cie_p(&entry) &&
		    read_function(&section, binary, &entry.fde, &function))
			array_push(&functions, function);
	}
	array_sort(&functions, compare_functions);
	array_for_each(function, &functions) {
		if (function->offset < done)
			continue;
		done = function->offset + function->size;
		cfi_run(function->cie, function->program, function->offset, done, table);
		rows_append(table, done, (struct hrs_rule){ .kind = HRS_RULE_NONE });
	}
	array_free(&functions);
	free_cies(&section);
}
