// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/image.h"

#include <capstone/capstone.h>
#include <string.h>

#define LARGEST_FUNCTION (1U << 20)
#define MOST_EXTENTS 512
/* Version 1, with the encodings that every linker uses. */
#define EH_FRAME_HDR_START "\x01\x1b\x03\x3b"
#define OPCODE_CALL 0xe8
#define OPCODE_JUMP 0xe9

static s64 s32_at(const u8 *bytes)
{
	s32 value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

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

static const u8 *code_of(const struct image *image, struct extent function)
{
	if (function.start >= function.end)
		return NULL;
	return elf_bytes_at_address(image->elf, function.start, function.end - function.start);
}

/*
 * Where most conditional jumps go that leave the function. Bytes that only look like a jump point
 * anywhere, so they do not agree, and this saves decoding an interpreter's loop.
 */
static struct extent cold_part(const struct image *image, struct extent function)
{
	const u8 *code = code_of(image, function);
	struct extent leader = { 0 };
	u32 lead = 0;

	for (u64 at = 0; code && at + 6 <= function.end - function.start; at++) {
		u64 target;

		if (code[at] != 0x0f || (code[at + 1] & 0xf0) != 0x80)
			continue;
		target = function.start + at + 6 + s32_at(code + at + 2);
		if (extent_holds(function, target) || !image_function(image, target).end)
			continue;
		if (!lead)
			leader = image_function(image, target);
		lead += extent_holds(leader, target) ? 1 : -1;
	}
	return lead >= 2 ? leader : (struct extent){ 0 };
}

void image_add_function(const struct image *image, u64 address, struct extents *extents)
{
	struct extent function = image_function(image, address), cold = cold_part(image, function);

	if (function.end)
		array_push(extents, function);
	if (cold.end)
		array_push(extents, cold);
}

static void add_callees_of(const struct image *image, struct extent part, struct extents *extents)
{
	const u8 *code = code_of(image, part);

	for (u64 at = 0; code && at + 5 <= part.end - part.start; at++) {
		u64 target;

		if (code[at] != OPCODE_CALL && code[at] != OPCODE_JUMP)
			continue;
		target = part.start + at + 5 + s32_at(code + at + 1);
		if (extents->count < MOST_EXTENTS && !extents_hold(extents, target) &&
		    image_function(image, target).start == target &&
		    !image_exports_address(image, target))
			image_add_function(image, target, extents);
	}
}

void image_add_private_callees(const struct image *image, u64 address, u32 depth,
			       struct extents *extents)
{
	size_t done = extents->count;

	image_add_function(image, address, extents);
	while (depth--) {
		for (size_t end = extents->count; done < end; done++)
			add_callees_of(image, extents->items[done], extents);
	}
}

typedef void instruction_visitor(void *context, const cs_insn *instruction);

static void decode(const struct image *image, u64 address, instruction_visitor *visit,
		   void *context)
{
	struct extent function = image_function(image, address);
	const u8 *code = code_of(image, function);
	size_t size = function.end - function.start;
	cs_insn *instruction;
	csh decoder;

	if (!code || cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
		return;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
	instruction = cs_malloc(decoder);
	while (instruction && cs_disasm_iter(decoder, &code, &size, &function.start, instruction))
		visit(context, instruction);
	cs_free(instruction, 1);
	cs_close(&decoder);
}

struct callee_search {
	struct extent function;
	u64 called, found;
};

/* What follows the first way out is for errors. */
static void note_branch(void *context, const cs_insn *instruction)
{
	const cs_x86_op *operand = &instruction->detail->x86.operands[0];
	struct callee_search *search = context;

	if (search->found)
		return;
	if (instruction->id == X86_INS_RET)
		search->found = search->called;
	else if (instruction->id == X86_INS_CALL && operand->type == X86_OP_IMM)
		search->called = operand->imm;
	else if (instruction->id == X86_INS_JMP && operand->type == X86_OP_IMM &&
		 !extent_holds(search->function, operand->imm))
		search->found = operand->imm;
}

u64 image_last_callee(const struct image *image, u64 address)
{
	struct callee_search search = { .function = image_function(image, address) };

	decode(image, address, note_branch, &search);
	return search.found;
}

struct use_list {
	struct data_use *uses;
	size_t count, room;
};

static void note_uses(void *context, const cs_insn *instruction)
{
	const cs_x86 *detail = &instruction->detail->x86;
	struct use_list *list = context;

	for (u8 i = 0; i < detail->op_count && list->count < list->room; i++) {
		const cs_x86_op *operand = &detail->operands[i];

		if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
			list->uses[list->count++] =
				(struct data_use){ instruction->address + instruction->size +
							   operand->mem.disp,
						   operand->size };
	}
}

size_t image_data_uses(const struct image *image, u64 address, struct data_use *uses, size_t room)
{
	struct use_list list = { uses, 0, room };

	decode(image, address, note_uses, &list);
	return list.count;
}
