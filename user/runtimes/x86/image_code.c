// SPDX-License-Identifier: GPL-2.0-or-later
/* The calls of image.h that read an interpreter's instructions. */
#include <capstone/capstone.h>

#include "base/cursor.h"
#include "runtimes/image.h"

#define MAX_EXTENTS 512
#define LARGEST_THREAD_BLOCK (1 << 20)
#define OPCODE_CALL 0xe8
#define OPCODE_JUMP 0xe9
#define PREFIX_BOUND 0xf2
#define CALL_BY_SLOT "\xff\x15"
#define JUMP_BY_SLOT "\xff\x25"
#define END_BRANCH "\xf3\x0f\x1e\xfa"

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
		if (extents->count < MAX_EXTENTS && !extents_hold(extents, target) &&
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

u64 image_first_call(const struct image *image, u64 address)
{
	struct extent function = image_function(image, address);
	const u8 *code = code_of(image, function);

	for (u64 at = 0; code && at + 5 <= function.end - function.start; at++) {
		u64 end = function.start + at + 5, target = end + s32_at(code + at + 1);

		if (code[at] == OPCODE_CALL && image_function(image, target).start == target)
			return end - 1;
	}
	return 0;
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

struct constant_list {
	u64 *constants;
	size_t count, room;
};

/* Code that is linked for a fixed address has addresses as plain numbers. */
static void note_constant(void *context, const cs_insn *instruction)
{
	const cs_x86_op *source = &instruction->detail->x86.operands[1];
	struct constant_list *list = context;

	if (list->count == list->room)
		return;
	if (instruction->id == X86_INS_LEA && source->mem.base == X86_REG_RIP)
		list->constants[list->count++] =
			instruction->address + instruction->size + source->mem.disp;
	else if (instruction->id == X86_INS_MOV && source->type == X86_OP_IMM)
		list->constants[list->count++] = source->imm;
}

size_t image_constants(const struct image *image, u64 address, u64 *constants, size_t room)
{
	struct constant_list list = { constants, 0, room };

	decode(image, address, note_constant, &list);
	return list.count;
}

struct member_list {
	s32 *offsets;
	size_t count, room;
};

static void note_members(void *context, const cs_insn *instruction)
{
	const cs_x86 *detail = &instruction->detail->x86;
	struct member_list *list = context;

	for (u8 i = 0; i < detail->op_count && list->count < list->room; i++) {
		const x86_op_mem *memory = &detail->operands[i].mem;

		if (detail->operands[i].type == X86_OP_MEM && memory->disp > 0 && memory->base &&
		    memory->base != X86_REG_RIP && memory->base != X86_REG_RSP)
			list->offsets[list->count++] = (s32)memory->disp;
	}
}

size_t image_members_used(const struct image *image, u64 address, s32 *offsets, size_t room)
{
	struct member_list list = { offsets, 0, room };

	decode(image, address, note_members, &list);
	return list.count;
}

static void note_thread_local(void *context, const cs_insn *instruction)
{
	const cs_x86_op *source = &instruction->detail->x86.operands[1];
	s32 *offset = context;

	if (!*offset && instruction->id == X86_INS_MOV && source->type == X86_OP_MEM &&
	    source->mem.segment == X86_REG_FS && !source->mem.base && source->mem.disp < 0 &&
	    source->mem.disp > -LARGEST_THREAD_BLOCK)
		*offset = (s32)source->mem.disp;
}

s32 image_thread_local(const struct image *image, u64 address)
{
	s32 offset = 0;

	decode(image, address, note_thread_local, &offset);
	return offset;
}

/* The call goes through the slot itself, or to a stub that jumps through it. */
u64 image_slot_called_before(const struct image *image, u64 address)
{
	u8 call[6], stub[11];
	size_t at;

	if (!image_read(image, address - sizeof(call), call, sizeof(call)))
		return 0;
	address += s32_at(call + 2);
	if (!memcmp(call, CALL_BY_SLOT, 2))
		return address;
	if (call[1] != OPCODE_CALL || !image_read(image, address, stub, sizeof(stub)))
		return 0;
	at = memcmp(stub, END_BRANCH, 4) ? 0 : 4;
	at += stub[at] == PREFIX_BOUND;
	return memcmp(stub + at, JUMP_BY_SLOT, 2) ? 0 : address + at + 6 + s32_at(stub + at + 2);
}
