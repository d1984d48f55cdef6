// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/file_names.h"

#include "process/elf_file.h"
#include "symbols/demangle.h"
#include "symbols/symbol_table.h"

struct file_names {
	Elf *elf;
	struct code_segments segments;
	struct symbol_table symbols;
	struct demangler demangler;
};

struct file_names *file_names_create(const u8 *bytes, size_t size)
{
	Elf *elf = elf_open_bytes(bytes, size);

	if (!elf)
		return NULL;

	struct file_names *names = xcalloc(1, sizeof(*names));

	names->elf = elf;
	elf_code_segments(elf, &names->segments);
	symbol_table_add_elf(&names->symbols, elf);
	return names;
}

void file_names_destroy(struct file_names *names)
{
	if (!names)
		return;
	demangler_free(&names->demangler);
	symbol_table_free(&names->symbols);
	array_free(&names->segments);
	elf_end(names->elf);
	free(names);
}

void file_names_at(struct file_names *names, u64 offset, struct locations *found)
{
	const struct symbol *symbol;
	u64 address;

	found->count = 0;
	if (!segments_address_of(&names->segments, offset, &address))
		return;
	symbol = symbol_table_find(&names->symbols, address);
	if (symbol) {
		struct function_name name = demangle(&names->demangler, symbol->name);

		array_push(found,
			   (struct location){ .name = name.name, .full_name = name.full_name });
	}
}
