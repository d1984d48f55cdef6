// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/variables.h"

#include <gelf.h>
#include <inttypes.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/text.h"
#include "symbols/demangle.h"

#define LONGEST_NAME 1024

struct variable {
	u64 address, size;
	const char *name;
};

struct file_variables {
	u64 start, end; /* of its writable segments */
	bool is_read;
	ARRAY(struct variable) all; /* by address */
	struct arena names;
	struct demangler demangler;
};

static void free_file(struct file_variables *file)
{
	if (!file)
		return;
	array_free(&file->all);
	arena_free(&file->names);
	demangler_free(&file->demangler);
	free(file);
}

void variables_free(struct variables *variables)
{
	map_for_each(slot, &variables->by_binary)
		free_file(slot->pointer);
	map_free(&variables->by_binary);
}

void variables_forget(struct variables *variables, const struct binary *binary)
{
	free_file(map_get_pointer(&variables->by_binary, binary->index));
	map_remove(&variables->by_binary, binary->index);
}

static void find_data(struct file_variables *file, Elf *elf)
{
	GElf_Phdr segment;

	file->start = UINT64_MAX;
	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
			continue;
		file->start = min_u64(file->start, segment.p_vaddr);
		file->end = max_u64(file->end, segment.p_vaddr + segment.p_memsz);
	}
}

static int compare_variables(const void *a, const void *b)
{
	return compare_u64(((const struct variable *)a)->address,
			   ((const struct variable *)b)->address);
}

static void read_symbols(struct file_variables *file, Elf *elf)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_flags & SHF_COMPRESSED ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
			if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || !symbol.st_size ||
			    symbol.st_value < file->start || symbol.st_value >= file->end)
				continue;

			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

			if (name && *name && strnlen(name, LONGEST_NAME) < LONGEST_NAME)
				array_push(&file->all,
					   (struct variable){ symbol.st_value, symbol.st_size,
							      arena_string(&file->names, name) });
		}
	}
	array_sort(&file->all, compare_variables);
}

static void read_part(struct file_variables *file, struct binary *binary,
		      void (*read)(struct file_variables *file, Elf *elf))
{
	Elf *elf = binary_open_elf(binary);

	read(file, elf);
	if (!elf || !binary_is_intact(binary))
		file->end = file->all.count = 0;
	elf_end(elf);
}

static const struct variable *variable_at(const struct file_variables *file, u64 address)
{
	size_t low = 0, high = file->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (file->all.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address - file->all.items[low - 1].address < file->all.items[low - 1].size ?
		       &file->all.items[low - 1] :
		       NULL;
}

char *variables_name(struct variables *variables, struct binary *binary, u64 address)
{
	struct file_variables *file = map_get_pointer(&variables->by_binary, binary->index);
	const struct variable *variable;
	const char *name;

	if (!file) {
		file = xcalloc(1, sizeof(*file));
		map_set_pointer(&variables->by_binary, binary->index, file);
		read_part(file, binary, find_data);
	}
	if (address < file->start || address >= file->end)
		return NULL;
	if (!file->is_read)
		read_part(file, binary, read_symbols);
	file->is_read = true;
	variable = variable_at(file, address);
	if (!variable)
		return xasprintf("%s+0x%" PRIx64, text_basename(binary->dso.path), address);
	name = demangle(&file->demangler, variable->name).name;
	if (address == variable->address)
		return xstrdup(name);
	return xasprintf("%s+0x%" PRIx64, name, address - variable->address);
}
