/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <gelf.h>

#include "base/array.h"
#include "recording/types.h"

/* Small questions to an ELF image in memory, which may be damaged. */

/* NULL unless it is little-endian ELF. The bytes are read-only: never call elf_compress() on it. */
Elf *elf_open_bytes(const u8 *bytes, size_t size);

/* "" when it has none. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);
/* The first of that name that has bytes in the file, or NULL. */
Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);
/* A range of the file in place, or NULL if it lies outside. */
const u8 *elf_bytes_at(Elf *elf, u64 offset, u64 size);
/* The same by the address that it was linked for. */
const u8 *elf_bytes_at_address(Elf *elf, u64 address, u64 size);
/* The bytes of the first segment of a type, or NULL. */
const u8 *elf_segment_bytes(Elf *elf, u32 type, GElf_Phdr *segment);
/* A section's bytes as they are in the file, or NULL. */
const u8 *elf_section_bytes(Elf *elf, const char *name, GElf_Shdr *header);

/* Both return the size, which is 0 without one. */
u8 elf_build_id(Elf *elf, u8 id[BUILD_ID_MAX]);
u8 notes_build_id(const u8 *notes, size_t size, u8 id[BUILD_ID_MAX]);

bool elf_is_go(Elf *elf);
/* False if sections are promised that the file does not hold. */
bool elf_sections_are_sound(Elf *elf);

/*
 * Addresses for an object file's sections, by their index. Code is laid out from a page's start as
 * the kernel does a module's; all else is at 0. Release them with free().
 */
u64 *elf_lay_out_sections(Elf *elf);

struct code_segments {
	struct code_segment *items;
	size_t count, capacity;
};

void elf_code_segments(Elf *elf, struct code_segments *segments);
bool segments_address_of(const struct code_segments *segments, u64 offset, u64 *address);
bool segments_offset_of(const struct code_segments *segments, u64 address, u64 *offset);
