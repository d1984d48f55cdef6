// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/vm/symbols.h"

void image_visit_symbols(const struct image *image,
			 void (*visit)(void *context, const struct image_symbol *symbol),
			 void *context)
{
	static const char *const tables[][2] = { { ".symtab", ".strtab" },
						 { ".dynsym", ".dynstr" } };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		GElf_Shdr table, strings;
		const u8 *symbols = elf_section_bytes(image->elf, tables[i][0], &table);
		const u8 *names = elf_section_bytes(image->elf, tables[i][1], &strings);

		if (!symbols || !names || !strings.sh_size || names[strings.sh_size - 1])
			continue;
		for (size_t at = 0; at + sizeof(Elf64_Sym) <= table.sh_size;
		     at += sizeof(Elf64_Sym)) {
			Elf64_Sym symbol;

			memcpy(&symbol, symbols + at, sizeof(symbol));
			if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < strings.sh_size)
				visit(context,
				      &(struct image_symbol){ (const char *)names + symbol.st_name,
							      symbol.st_value, symbol.st_size });
		}
	}
}
