// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/x86/plt.h"

#include "base/cursor.h"
#include "process/elf_file.h"

/* mold's 32-bit code keeps .got in %ebx, and other linkers' .got.plt. Its first stub saves %ecx. */
static bool counts_from_got(const struct plt_section *lazy_stubs)
{
	static const char first_stub[] = "\xf3\x0f\x1e\xfb\x51";

	return !lazy_stubs->size || (lazy_stubs->size > strlen(first_stub) &&
				     !memcmp(lazy_stubs->bytes, first_stub, strlen(first_stub)));
}

void plt_init(struct plt *plt, Elf *elf)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr header;

	*plt = (struct plt){ .elf = elf };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const u8 *bytes = elf_section_bytes(elf, names[i], &header);

		if (bytes)
			plt->sections[i] =
				(struct plt_section){ bytes, header.sh_addr, header.sh_size };
	}
	if ((!counts_from_got(&plt->sections[0]) && elf_find_section(elf, ".got.plt", &header)) ||
	    elf_find_section(elf, ".got", &header))
		plt->got = header.sh_addr;
}

static bool skip(struct cursor *code, const char *bytes, size_t size)
{
	return cursor_left(code) >= size && !memcmp(code->at, bytes, size) &&
	       cursor_take(code, size);
}

/* The slot that a stub at this offset jumps through, or 0 if none starts there. */
static u64 slot_of(const struct plt *plt, const struct plt_section *section, u64 offset)
{
	struct cursor code = cursor_over(section->bytes + offset, section->size - offset);
	bool is_32_bit = gelf_getclass(plt->elf) == ELFCLASS32;
	u64 base;

	skip(&code, is_32_bit ? "\xf3\x0f\x1e\xfb" : "\xf3\x0f\x1e\xfa", 4); /* endbr */
	/* mold loads the stub's number before the jump: into %ecx, or %r11d. */
	if (is_32_bit ? skip(&code, "\xb9", 1) : skip(&code, "\x41\xbb", 2))
		cursor_take(&code, 4);
	skip(&code, "\xf2", 1); /* bnd */
	if (skip(&code, "\xff\x25", 2))
		base = is_32_bit ? 0 : section->address + (code.at - section->bytes) + 4;
	else if (is_32_bit && skip(&code, "\xff\xa3", 2))
		base = plt->got;
	else
		return 0;
	base += (s32)cursor_fixed(&code, 4);
	return code.failed ? 0 : is_32_bit ? (u32)base : base;
}

static bool read_relocation(Elf_Data *data, const GElf_Shdr *header, int index, GElf_Rela *to)
{
	GElf_Rel plain;

	if (header->sh_type == SHT_RELA)
		return gelf_getrela(data, index, to);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*to = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

static struct plt_target target_of(Elf *elf, const GElf_Shdr *header, const GElf_Rela *relocation)
{
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	int index = (int)GELF_R_SYM(relocation->r_info);
	GElf_Shdr table_header;
	GElf_Sym symbol;

	if (index && gelf_getshdr(table, &table_header) &&
	    gelf_getsym(elf_getdata(table, NULL), index, &symbol))
		return (struct plt_target){ .symbol = elf_strptr(elf, table_header.sh_link,
								 symbol.st_name) };
	if (header->sh_type == SHT_RELA)
		return (struct plt_target){ .resolver = relocation->r_addend };

	const u8 *stored = elf_bytes_at_address(elf, relocation->r_offset, 4);
	u32 resolver = 0;

	if (stored)
		memcpy(&resolver, stored, sizeof(resolver));
	return (struct plt_target){ .resolver = resolver };
}

static bool find_slot(Elf *elf, Elf_Data *data, const GElf_Shdr *header, u64 slot, GElf_Rela *found)
{
	size_t size = data ? gelf_fsize(elf, data->d_type, 1, EV_CURRENT) : 0;
	u64 guess;

	if (!size || !read_relocation(data, header, 0, found))
		return false;
	/* Linkers list the stubs' slots in order, so the first one tells where to look. */
	guess = (slot - found->r_offset) / (gelf_getclass(elf) == ELFCLASS32 ? 4 : 8);
	if (guess < INT32_MAX && read_relocation(data, header, (int)guess, found) &&
	    found->r_offset == slot)
		return true;
	/* Each kind of entry begins with its slot. */
	for (size_t at = 0; at + size <= data->d_size; at += size) {
		if (!memcmp((const u8 *)data->d_buf + at, &slot, sizeof(u32)) &&
		    read_relocation(data, header, (int)(at / size), found) &&
		    found->r_offset == slot)
			return true;
	}
	return false;
}

static struct plt_target find_relocation(Elf *elf, u64 slot)
{
	size_t count = 0;
	GElf_Shdr header;
	GElf_Rela relocation;

	elf_getshdrnum(elf, &count);
	/* Backwards, since the stubs' own table follows the far longer one for data. */
	while (slot && count--) {
		Elf_Scn *section = elf_getscn(elf, count);

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
		    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
			continue;
		if (find_slot(elf, elf_getdata(section, NULL), &header, slot, &relocation))
			return target_of(elf, &header, &relocation);
	}
	return (struct plt_target){ 0 };
}

bool plt_find(const struct plt *plt, u64 address, struct plt_target *target)
{
	for (size_t i = 0; i < ARRAY_SIZE(plt->sections); i++) {
		const struct plt_section *section = &plt->sections[i];
		u64 offset = address - section->address;

		if (offset >= section->size)
			continue;

		/* A stub takes 8 or 16 bytes. */
		u64 slot = slot_of(plt, section, offset & ~7ULL);

		*target = find_relocation(plt->elf,
					  slot ? slot : slot_of(plt, section, offset & ~15ULL));
		return true;
	}
	return false;
}

/* The dynamic linker is entered with the stub's number and its own handle on the stack. */
#define WORDS_FOR_LINKER 2
#define LONGEST_WAY 8

/* Follows a stub to its indirect jump, and gives that jump's offset; or -1. */
static s64 follow_stub(const u8 *bytes, u64 size, u64 offset, int *pushes)
{
	static const struct {
		const char *start;
		u8 size;
		bool pushes;
	} known[] = {
		{ "\xf3\x0f\x1e", 4, false }, /* endbr */
		{ "\xf2", 1, false }, /* bnd */
		{ "\xb9", 5, false }, /* mov to %ecx */
		{ "\x41\xbb", 6, false }, /* mov to %r11d */
		{ "\x8d\x8b", 6, false }, /* lea to %ecx */
		{ "\x51", 1, true },	      { "\x41\x53", 2, true }, { "\x68", 5, true },
		{ "\xff\x31", 2, true },      { "\xff\x35", 6, true }, { "\xff\xb3", 6, true },
	};

	*pushes = 0;
	for (int left = LONGEST_WAY; left && offset < size; left--) {
		struct cursor code = cursor_over(bytes + offset, size - offset);
		size_t i = 0;

		if (skip(&code, "\xe9", 1)) {
			offset += 5 + (s64)(s32)cursor_fixed(&code, 4);
			continue;
		}
		while (i < ARRAY_SIZE(known) &&
		       !skip(&code, known[i].start, strlen(known[i].start)))
			i++;
		if (i == ARRAY_SIZE(known))
			return skip(&code, "\xff", 1) ? (s64)offset : -1;
		*pushes += known[i].pushes;
		offset += known[i].size;
	}
	return -1;
}

int plt_words_pushed(Elf *elf, u64 address)
{
	GElf_Shdr header;
	const u8 *bytes = elf_section_bytes(elf, ".plt", &header);
	int to_come, in_first;

	if (!bytes || address - header.sh_addr >= header.sh_size)
		return -1;

	s64 jump = follow_stub(bytes, header.sh_size, address - header.sh_addr, &to_come);

	if (jump < 0)
		return -1;
	/* The first stub leads to the dynamic linker, if it pushes anything. */
	if (jump == follow_stub(bytes, header.sh_size, 0, &in_first) && in_first)
		return to_come <= WORDS_FOR_LINKER ? WORDS_FOR_LINKER - to_come : -1;
	return 0;
}
