// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/image.h"

#include "base/cursor.h"

#define LARGEST_FUNCTION (1U << 20)
/* Version 1, with the encodings that every linker uses. */
#define EH_FRAME_HDR_START "\x01\x1b\x03\x3b"

bool extents_hold(const struct extents *extents, u64 address)
{
	array_for_each(extent, extents) {
		if (extent_holds(*extent, address))
			return true;
	}
	return false;
}

void image_init(struct image *image, Elf *elf)
{
	GElf_Shdr header;
	const u8 *bytes = elf_section_bytes(elf, ".eh_frame_hdr", &header);

	*image = (struct image){ .elf = elf };
	if (!bytes || header.sh_size < 12 || memcmp(bytes, EH_FRAME_HDR_START, 4) != 0)
		return;
	image->starts = bytes + 12;
	image->starts_base = header.sh_addr;
	image->nr_starts = min_u64((u32)s32_at(bytes + 8), (header.sh_size - 12) / 8);
}

/* By its name, or without one by its address. */
static u64 find_export(const struct image *image, const char *name, u64 address)
{
	GElf_Shdr symbols_header, names_header;
	const u8 *symbols = elf_section_bytes(image->elf, ".dynsym", &symbols_header);
	const u8 *names = elf_section_bytes(image->elf, ".dynstr", &names_header);
	size_t size = name ? strlen(name) + 1 : 0;

	if (!symbols || !names || (name && !memmem(names, names_header.sh_size, name, size)))
		return 0;
	for (size_t i = 0; i < symbols_header.sh_size / sizeof(Elf64_Sym); i++) {
		Elf64_Sym symbol;

		memcpy(&symbol, symbols + i * sizeof(symbol), sizeof(symbol));
		if (symbol.st_shndx == SHN_UNDEF || symbol.st_name + size > names_header.sh_size)
			continue;
		if (name ? !memcmp(names + symbol.st_name, name, size) : symbol.st_value == address)
			return symbol.st_value;
	}
	return 0;
}

u64 image_export(const struct image *image, const char *name)
{
	return find_export(image, name, 0);
}

bool image_exports_address(const struct image *image, u64 address)
{
	return find_export(image, NULL, address);
}

/* The number of the symbol that a section of relocations has for an address; or 0. */
static u64 symbol_for(const struct image *image, const char *section, u64 address)
{
	GElf_Shdr header;
	const u8 *bytes = elf_section_bytes(image->elf, section, &header);

	/* From the end, since those without a symbol are many and come first. */
	for (size_t i = bytes ? header.sh_size / sizeof(Elf64_Rela) : 0; i--;) {
		Elf64_Rela relocation;

		memcpy(&relocation, bytes + i * sizeof(relocation), sizeof(relocation));
		if (relocation.r_offset == address)
			return ELF64_R_SYM(relocation.r_info);
	}
	return 0;
}

bool image_slot_imports(const struct image *image, u64 slot, const char *name)
{
	u64 number = symbol_for(image, ".rela.plt", slot) ?: symbol_for(image, ".rela.dyn", slot);
	GElf_Shdr symbols_header, names_header;
	const u8 *symbols = elf_section_bytes(image->elf, ".dynsym", &symbols_header);
	const u8 *names = elf_section_bytes(image->elf, ".dynstr", &names_header);
	size_t size = strlen(name) + 1;
	Elf64_Sym symbol;

	if (!number || !symbols || !names || number >= symbols_header.sh_size / sizeof(symbol))
		return false;
	memcpy(&symbol, symbols + number * sizeof(symbol), sizeof(symbol));
	return symbol.st_name + size <= names_header.sh_size &&
	       !memcmp(names + symbol.st_name, name, size);
}

bool image_read(const struct image *image, u64 address, void *to, size_t size)
{
	const u8 *bytes = address ? elf_bytes_at_address(image->elf, address, size) : NULL;

	if (bytes)
		memcpy(to, bytes, size);
	return bytes;
}

static u64 start_at(const struct image *image, size_t index)
{
	return image->starts_base + s32_at(image->starts + index * 8);
}

struct extent image_function(const struct image *image, u64 address)
{
	u32 low = 0, high = image->nr_starts;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (start_at(image, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || low == image->nr_starts ||
	    start_at(image, low) - start_at(image, low - 1) > LARGEST_FUNCTION)
		return (struct extent){ 0 };
	return (struct extent){ start_at(image, low - 1), start_at(image, low) };
}
