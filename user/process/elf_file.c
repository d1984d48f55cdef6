// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/elf_file.h"

#include <pthread.h>

#include "base/cursor.h"

#define MAX_SEGMENTS 1024
/* Well clear of the sections that stay at 0. */
#define OBJECT_START (1ULL << 30)

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

Elf *elf_open_bytes(const u8 *bytes, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (size < sizeof(Elf64_Ehdr) || memcmp(bytes, ELFMAG, SELFMAG) != 0 ||
	    bytes[EI_DATA] != ELFDATA2LSB)
		return NULL;
	pthread_once(&once, start_libelf);

	Elf *elf = elf_memory((char *)bytes, size);

	if (elf && elf_kind(elf) != ELF_K_ELF) {
		elf_end(elf);
		return NULL;
	}
	return elf;
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(elf_section_name(elf, header), name))
			return section;
	}
	return NULL;
}

const u8 *elf_bytes_at(Elf *elf, u64 offset, u64 size)
{
	size_t file_size;
	const char *bytes = elf_rawfile(elf, &file_size);

	if (!bytes || offset > file_size || size > file_size - offset)
		return NULL;
	return (const u8 *)bytes + offset;
}

const u8 *elf_bytes_at_address(Elf *elf, u64 address, u64 size)
{
	GElf_Phdr segment;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return elf_bytes_at(elf, address - segment.p_vaddr + segment.p_offset,
					    size);
	}
	return NULL;
}

const u8 *elf_segment_bytes(Elf *elf, u32 type, GElf_Phdr *segment)
{
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, segment); i++) {
		if (segment->p_type == type)
			return elf_bytes_at(elf, segment->p_offset, segment->p_filesz);
	}
	return NULL;
}

const u8 *elf_section_bytes(Elf *elf, const char *name, GElf_Shdr *header)
{
	if (!elf_find_section(elf, name, header))
		return NULL;
	return elf_bytes_at(elf, header->sh_offset, header->sh_size);
}

u8 notes_build_id(const u8 *notes, size_t size, u8 id[BUILD_ID_MAX])
{
	if (!notes)
		return 0;
	for (struct cursor cursor = cursor_over(notes, size); cursor_left(&cursor);) {
		u64 name_size = cursor_fixed(&cursor, 4), id_size = cursor_fixed(&cursor, 4);
		u64 type = cursor_fixed(&cursor, 4);
		const void *name = cursor_take(&cursor, (name_size + 3) & ~3ULL);
		const void *bytes = cursor_take(&cursor, id_size);

		if (!cursor.failed && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4)) {
			id_size = min_u64(id_size, BUILD_ID_MAX);
			memcpy(id, bytes, id_size);
			return id_size;
		}
		cursor_take(&cursor, -id_size & 3);
	}
	return 0;
}

u8 elf_build_id(Elf *elf, u8 id[BUILD_ID_MAX])
{
	GElf_Phdr segment;
	GElf_Shdr header;
	u8 size = 0;

	/* Sections come first: the segments of a debug file describe another file's layout. */
	for (Elf_Scn *section = NULL; !size && (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
			size = notes_build_id(elf_bytes_at(elf, header.sh_offset, header.sh_size),
					      header.sh_size, id);
	}
	for (int i = 0; !size && i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_NOTE)
			size = notes_build_id(elf_bytes_at(elf, segment.p_offset, segment.p_filesz),
					      segment.p_filesz, id);
	}
	return size;
}

bool elf_is_go(Elf *elf)
{
	GElf_Shdr header;

	return elf_find_section(elf, ".go.buildinfo", &header) ||
	       elf_find_section(elf, ".gopclntab", &header);
}

bool elf_sections_are_sound(Elf *elf)
{
	GElf_Ehdr file;
	GElf_Shdr header;

	if (!gelf_getehdr(elf, &file) || (file.e_shoff && !elf_nextscn(elf, NULL)))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_NOBITS && header.sh_type != SHT_NULL &&
		     !elf_bytes_at(elf, header.sh_offset, header.sh_size)))
			return false;
	}
	return true;
}

u64 *elf_lay_out_sections(Elf *elf)
{
	size_t count = 0;
	GElf_Shdr header;

	elf_getshdrnum(elf, &count);

	u64 *addresses = xcalloc(count, sizeof(*addresses)), next = OBJECT_START;

	for (size_t i = 1; i < count; i++) {
		if (!gelf_getshdr(elf_getscn(elf, i), &header) ||
		    !(header.sh_flags & SHF_EXECINSTR) ||
		    !strncmp(elf_section_name(elf, &header), ".init", 5))
			continue;

		u64 alignment = max_u64(header.sh_addralign, 1);

		addresses[i] = (next + alignment - 1) & -alignment;
		next = addresses[i] + header.sh_size;
	}
	return addresses;
}

void elf_code_segments(Elf *elf, struct code_segments *segments)
{
	GElf_Phdr segment;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			array_push(segments,
				   (struct code_segment){ segment.p_offset, segment.p_vaddr,
							  segment.p_filesz });
	}
}

bool segments_address_of(const struct code_segments *segments, u64 offset, u64 *address)
{
	array_for_each(segment, segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

bool segments_offset_of(const struct code_segments *segments, u64 address, u64 *offset)
{
	array_for_each(segment, segments) {
		if (address - segment->address < segment->size) {
			*offset = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}
