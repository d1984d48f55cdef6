// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/x86/code_path.h"

#include "base/alloc.h"
#include "base/map.h"
#include "unwind/x86/disassembler.h"
#include "unwind/x86/registers.h"

#define MAX_INSTRUCTIONS 256
#define MAX_STORES 16
#define MAX_BRANCHES 32
#define LARGEST_ADJUSTMENT (1 << 20)
/* Places on a stack whose position was lost get offsets far from all others. */
#define LOST_STACK_GAP (1LL << 32)

#define REMEMBERED_BITS 13

struct instruction {
	u8 bytes[LONGEST_INSTRUCTION_BYTES];
	u8 length; /* 0 in an empty slot */
	u8 nr_operands;
	bool jumps;
	u32 id;
	cs_x86_op operands[2]; /* a jump's target counts from its start */
};

/* Decoding takes thousands of instructions, and the paths from nearby places share most of theirs. */
struct path_reader {
	struct disassembler disassembler;
	struct instruction remembered[1 << REMEMBERED_BITS];
};

struct path_reader *path_reader_create(void)
{
	struct path_reader *reader = xcalloc(1, sizeof(*reader));

	disassembler_init(&reader->disassembler, (struct machine_code){ 0 });
	return reader;
}

void path_reader_destroy(struct path_reader *reader)
{
	if (reader)
		disassembler_deinit(&reader->disassembler);
	free(reader);
}

/* Or NULL. */
static const struct instruction *decode(struct path_reader *reader,
					const u8 bytes[LONGEST_INSTRUCTION_BYTES])
{
	struct disassembler *disassembler = &reader->disassembler;
	struct instruction *slot =
		&reader->remembered[hash_bytes(bytes, 6) >> (64 - REMEMBERED_BITS)];
	u64 length = 0;

	if (slot->length && !memcmp(slot->bytes, bytes, slot->length))
		return slot;
	memcpy(slot->bytes, bytes, sizeof(slot->bytes));
	slot->length = 0;
	disassembler->code = (struct machine_code){ slot->bytes, sizeof(slot->bytes), NULL };
	if (!disassemble(disassembler, &length))
		return NULL;
	slot->length = length;
	slot->id = disassembler->instruction->id;
	slot->nr_operands = disassembler->instruction->detail->x86.op_count;
	slot->jumps = cs_insn_group(disassembler->handle, disassembler->instruction, CS_GRP_JUMP);
	memcpy(slot->operands, disassembler->operands, sizeof(slot->operands));
	return slot;
}

struct follower {
	struct code_path path;
	struct origin registers[DWARF_PC];
	s64 sp;
	struct store {
		s64 at;
		struct origin value;
	} stores[MAX_STORES]; /* the latest */
	u32 nr_stores;
	u64 branches[MAX_BRANCHES]; /* conditional ones that were passed */
	u32 nr_branches;
	bool used_stack; /* the latest instruction did */
};

/* A whole general register's DWARF number, or -1. */
static int number_of(const cs_x86_op *operand)
{
	static const x86_reg order[] = { X86_REG_RAX, X86_REG_RDX, X86_REG_RCX, X86_REG_RBX,
					 X86_REG_RSI, X86_REG_RDI, X86_REG_RBP, X86_REG_RSP,
					 X86_REG_R8,  X86_REG_R9,  X86_REG_R10, X86_REG_R11,
					 X86_REG_R12, X86_REG_R13, X86_REG_R14, X86_REG_R15 };

	for (int i = 0; operand->type == X86_OP_REG && i < (int)ARRAY_SIZE(order); i++) {
		if (operand->reg == order[i])
			return i;
	}
	return -1;
}

static bool is_offset_from(const cs_x86_op *operand, x86_reg base)
{
	return operand->type == X86_OP_MEM && operand->mem.base == base &&
	       operand->mem.index == X86_REG_INVALID;
}

static struct origin load(const struct follower *follower, s64 at)
{
	for (u32 i = follower->nr_stores; i && i + MAX_STORES > follower->nr_stores; i--) {
		if (follower->stores[(i - 1) % MAX_STORES].at == at)
			return follower->stores[(i - 1) % MAX_STORES].value;
	}
	return at >= 0 && at < LARGEST_ADJUSTMENT ? (struct origin){ ORIGIN_STACK, (s32)at } :
						    (struct origin){ ORIGIN_LOST, 0 };
}

static struct origin value_of(const struct follower *follower, const cs_x86_op *operand)
{
	if (number_of(operand) >= 0)
		return follower->registers[number_of(operand)];
	if (is_offset_from(operand, X86_REG_RSP) && operand->size == sizeof(u64))
		return load(follower, follower->sp + operand->mem.disp);
	return (struct origin){ ORIGIN_LOST, 0 };
}

static void store(struct follower *follower, s64 at, struct origin value)
{
	follower->path.saves_bp |= value.kind == ORIGIN_REGISTER && value.at == DWARF_BP;
	follower->stores[follower->nr_stores++ % MAX_STORES] = (struct store){ at, value };
}

static void assign(struct follower *follower, const cs_x86_op *operand, struct origin value)
{
	if (number_of(operand) >= 0)
		follower->registers[number_of(operand)] = value;
	else if (is_offset_from(operand, X86_REG_RSP))
		store(follower, follower->sp + operand->mem.disp, value);
}

static void lose_sp(struct follower *follower)
{
	follower->sp += LOST_STACK_GAP;
	follower->path.knows_sp = false;
}

static void move_sp(struct follower *follower, s64 change)
{
	struct code_path *path = &follower->path;

	follower->used_stack = true;
	if (change <= -LARGEST_ADJUSTMENT || change >= LARGEST_ADJUSTMENT)
		lose_sp(follower);
	else
		follower->sp += change;
	if (path->knows_sp) {
		path->sp = (s32)follower->sp;
		path->highest_sp = path->sp > path->highest_sp ? path->sp : path->highest_sp;
	}
}

static enum path_end end_with(struct follower *follower, enum path_end end, s64 slot)
{
	follower->path.return_address = load(follower, follower->sp + slot);
	return end;
}

static enum path_end set_sp(struct follower *follower, u32 id, const cs_x86_op *source)
{
	if ((id == X86_INS_MOV && number_of(source) == DWARF_BP) ||
	    (id == X86_INS_LEA && is_offset_from(source, X86_REG_RBP)))
		return PATH_LEAVES_BY_BP;
	if ((id == X86_INS_ADD || id == X86_INS_SUB) && source->type == X86_OP_IMM)
		move_sp(follower, (id == X86_INS_ADD ? 1 : -1) * (s64)(s32)source->imm);
	else if (id == X86_INS_LEA && is_offset_from(source, X86_REG_RSP))
		move_sp(follower, source->mem.disp);
	else if (id != X86_INS_CMP && id != X86_INS_TEST)
		lose_sp(follower);
	return PATH_GOES_ON;
}

/* For an instruction that does not jump. */
static enum path_end execute(struct follower *follower, const struct instruction *instruction,
			     bool has_goal)
{
	const cs_x86_op *first = instruction->operands, *second = first + 1;
	struct origin value = { ORIGIN_LOST, 0 };

	switch (instruction->id) {
	case X86_INS_PUSH:
		value = value_of(follower, first);
		/* fallthrough */
	case X86_INS_PUSHFQ:
		move_sp(follower, -8);
		store(follower, follower->sp, value);
		return PATH_GOES_ON;
	case X86_INS_POP:
	case X86_INS_POPFQ:
		value = load(follower, follower->sp);
		move_sp(follower, 8);
		if (instruction->nr_operands)
			assign(follower, first, value);
		return PATH_GOES_ON;
	case X86_INS_LEAVE:
		return PATH_LEAVES_BY_BP;
	default:
		break;
	}
	if (instruction->nr_operands != 2)
		return PATH_GOES_ON;
	if (number_of(first) == DWARF_SP)
		return set_sp(follower, instruction->id, second);
	follower->used_stack =
		is_offset_from(first, X86_REG_RSP) || is_offset_from(second, X86_REG_RSP);
	if ((instruction->id == X86_INS_MOV || instruction->id == X86_INS_LEA) &&
	    number_of(first) >= 0)
		follower->path.written |= 1U << number_of(first);
	if (instruction->id != X86_INS_MOV)
		return PATH_GOES_ON;
	if (number_of(first) == DWARF_BP && number_of(second) == DWARF_SP && !has_goal)
		return end_with(follower, PATH_MAKES_FRAME, 8);
	/* Before a tail call, V8 gets its caller's bp without moving sp. */
	if (number_of(first) == DWARF_BP && is_offset_from(second, X86_REG_RBP) &&
	    !second->mem.disp)
		return PATH_LEAVES_BY_BP;
	assign(follower, first, value_of(follower, second));
	return PATH_GOES_ON;
}

/* A branch is passed the first time, and taken the second, which gets out of a loop. */
static bool takes_branch(struct follower *follower, u64 pc)
{
	for (u32 i = 0; i < follower->nr_branches; i++) {
		if (follower->branches[i] == pc) {
			follower->branches[i] = follower->branches[--follower->nr_branches];
			return true;
		}
	}
	if (follower->nr_branches < MAX_BRANCHES)
		follower->branches[follower->nr_branches++] = pc;
	return false;
}

static enum path_end step(struct follower *follower, const struct path_request *request,
			  const struct instruction *instruction, u64 *pc)
{
	u64 here = *pc, target = here + instruction->operands->imm;
	bool is_inside = target >= request->low && target < request->high;

	*pc += instruction->length;
	if (instruction->id == X86_INS_LEAVE)
		follower->path.after_leave = *pc;
	if (instruction->id == X86_INS_RET)
		return end_with(follower, PATH_RETURNS, 0);
	if (instruction->id == X86_INS_CALL) {
		follower->path.has_called = true;
		return request->stops_at_calls ? PATH_CALLS : PATH_GOES_ON;
	}
	if (instruction->id == X86_INS_JMP && instruction->operands->type != X86_OP_IMM)
		return end_with(follower, PATH_JUMPS_ANYWHERE, 0);
	if (instruction->id == X86_INS_JMP && !is_inside)
		return end_with(follower, PATH_RETURNS, 0);
	if (!instruction->jumps)
		return execute(follower, instruction, request->goal);
	if (instruction->id == X86_INS_JMP || (is_inside && takes_branch(follower, here)))
		*pc = target;
	return PATH_GOES_ON;
}

static bool is_dead_end(const struct instruction *instruction)
{
	return instruction->id == X86_INS_INT3 || instruction->id == X86_INS_HLT ||
	       instruction->id == X86_INS_UD2;
}

/* Until the stack or bp is touched, the path is that from any place on the way, but for other registers. */
static const struct code_path *recall(const struct follower *follower,
				      const struct path_request *request, u64 pc)
{
	const struct origin *bp = &follower->registers[DWARF_BP];
	const struct code_path *known;

	if (!request->recall || follower->sp || follower->path.highest_sp || follower->nr_stores ||
	    bp->kind != ORIGIN_REGISTER || bp->at != DWARF_BP)
		return NULL;
	known = request->recall(request->context, pc);
	return known && known->return_address.kind != ORIGIN_REGISTER ? known : NULL;
}

struct code_path code_path_follow(struct path_reader *reader, const struct path_request *request,
				  u64 pc)
{
	struct follower follower = { .path.knows_sp = true };
	struct code_path *path = &follower.path;
	u8 bytes[LONGEST_INSTRUCTION_BYTES];
	u32 quiet = 0;

	for (s32 i = 0; i < DWARF_PC; i++)
		follower.registers[i] = (struct origin){ ORIGIN_REGISTER, i };
	for (u32 i = 0; i < MAX_INSTRUCTIONS && quiet < request->patience && !path->end; i++) {
		const struct code_path *known = recall(&follower, request, pc);
		const struct instruction *instruction;

		if (known)
			return *known;
		if (pc == request->goal)
			path->end = PATH_ARRIVES;
		if (path->end || pc < request->low || pc >= request->high ||
		    !request->read(request->context, pc, bytes) ||
		    !(instruction = decode(reader, bytes)) || is_dead_end(instruction))
			break;
		follower.used_stack = false;
		path->end = step(&follower, request, instruction, &pc);
		quiet = follower.used_stack ? 0 : quiet + 1;
	}
	path->bp = follower.registers[DWARF_BP];
	return *path;
}
