// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/x86/scan.h"

#include <capstone/capstone.h>
#include <string.h>

#include "base/array.h"
#include "base/map.h"

#define MAX_INSTRUCTIONS 4000
#define MAX_PUSHES 12
#define FUNCTION_ALIGNMENT 16
#define MAX_STARTS 32

/* A value in terms of the registers at the start: base + offset, or the word stored there. */
struct value {
	u8 base;
	bool loaded;
	s32 offset;
};

#define UNKNOWN_BASE 0xff
static const struct value unknown = { .base = UNKNOWN_BASE };

/* One way through the code. */
struct path {
	u64 offset;
	struct value registers[NR_REGISTERS];
	struct {
		struct value place, value;
	} pushes[MAX_PUSHES];
	u32 nr_pushes;
	struct value sp_at_call; /* of the latest call on the way, if any */
};

enum progress {
	GOES_ON,
	RETURNS,
	DEAD_END,
};

/* Only the registers that unwinding needs, in any of their widths; -1 for the others. */
static int number_of(x86_reg reg)
{
	static const x86_reg names[][5] = {
		[DWARF_BX] = { X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
		[DWARF_BP] = { X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
		[DWARF_SP] = { X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
		[DWARF_R12] = { X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B },
		{ X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B },
		{ X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B },
		{ X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B },
	};

	for (size_t number = 0; reg != X86_REG_INVALID && number < ARRAY_SIZE(names); number++) {
		for (size_t width = 0; width < ARRAY_SIZE(names[0]); width++) {
			if (names[number][width] == reg)
				return (int)number;
		}
	}
	return -1;
}

static bool is_address(struct value value)
{
	return value.base != UNKNOWN_BASE && !value.loaded;
}

static struct value plus(struct value value, s64 change)
{
	if (!is_address(value) || __builtin_add_overflow(value.offset, change, &value.offset))
		return unknown;
	return value;
}

static struct value load(const struct path *path, struct value place)
{
	if (!is_address(place))
		return unknown;
	for (u32 i = path->nr_pushes; i--;) {
		if (path->pushes[i].place.base == place.base &&
		    path->pushes[i].place.offset == place.offset)
			return path->pushes[i].value;
	}
	place.loaded = true;
	return place;
}

static struct value place_of(const struct path *path, const cs_x86_op *operand)
{
	int base = operand->type == X86_OP_MEM && !operand->mem.index ?
			   number_of(operand->mem.base) :
			   -1;

	return base < 0 ? unknown : plus(path->registers[base], operand->mem.disp);
}

static struct value value_of(const struct path *path, const cs_x86_op *operand)
{
	int number = operand->type == X86_OP_REG ? number_of(operand->reg) : -1;

	if (operand->size != 8)
		return unknown;
	return number >= 0 ? path->registers[number] : load(path, place_of(path, operand));
}

static void assign(struct path *path, const cs_x86_op *operand, struct value value)
{
	int number = operand->type == X86_OP_REG ? number_of(operand->reg) : -1;

	if (number >= 0)
		path->registers[number] = operand->size == 8 ? value : unknown;
}

static enum progress push(struct path *path, struct value value)
{
	struct value *sp = &path->registers[DWARF_SP];

	if (path->nr_pushes == MAX_PUSHES)
		return DEAD_END;
	*sp = plus(*sp, -8);
	path->pushes[path->nr_pushes].place = *sp;
	path->pushes[path->nr_pushes++].value = value;
	return GOES_ON;
}

static struct value pop(struct path *path)
{
	struct value *sp = &path->registers[DWARF_SP], value = load(path, *sp);

	*sp = plus(*sp, 8);
	return value;
}

static void forget_written(struct path *path, csh decoder, const cs_insn *instruction)
{
	cs_regs read, written;
	u8 nr_read, nr_written = 0;

	cs_regs_access(decoder, instruction, read, &nr_read, written, &nr_written);
	for (u8 i = 0; i < nr_written; i++) {
		int number = number_of(written[i]);

		if (number >= 0)
			path->registers[number] = unknown;
	}
}

/*
 * After a call that never returns, a path runs on into the next function. The ABI gives that away:
 * within one function the stack is aligned at every call, and one word off at every return.
 */
static bool is_aligned_like_calls(const struct path *path, s64 off_by)
{
	struct value sp = path->registers[DWARF_SP], at_call = path->sp_at_call;

	return !is_address(at_call) || at_call.base != sp.base ||
	       (((s64)sp.offset - at_call.offset) & 15) == off_by;
}

/* For all but conditional jumps. The path's offset is already past the instruction. */
static enum progress execute(struct path *path, csh decoder, const cs_insn *instruction)
{
	const cs_x86_op *first = &instruction->detail->x86.operands[0], *second = first + 1;

	switch (instruction->id) {
	case X86_INS_RET:
		return RETURNS;
	case X86_INS_JMP:
		/* One through the GOT is a tail call; any other indirect one may be a switch. */
		if (first->type != X86_OP_IMM)
			return first->type == X86_OP_MEM && first->mem.base == X86_REG_RIP ?
				       RETURNS :
				       DEAD_END;
		path->offset = first->imm;
		break;
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_UD2:
		return DEAD_END;
	case X86_INS_CALL:
		if (!is_aligned_like_calls(path, 0))
			return DEAD_END;
		path->sp_at_call = path->registers[DWARF_SP];
		break;
	case X86_INS_PUSH:
		return push(path, value_of(path, first));
	case X86_INS_POP:
		assign(path, first, pop(path));
		break;
	case X86_INS_LEAVE:
		path->registers[DWARF_SP] = path->registers[DWARF_BP];
		path->registers[DWARF_BP] = pop(path);
		break;
	case X86_INS_MOV:
		assign(path, first, value_of(path, second));
		break;
	case X86_INS_LEA:
		assign(path, first, place_of(path, second));
		break;
	case X86_INS_ADD:
	case X86_INS_SUB:
		assign(path, first,
		       second->type != X86_OP_IMM ?
			       unknown :
			       plus(value_of(path, first),
				    instruction->id == X86_INS_ADD ? second->imm : -second->imm));
		break;
	default:
		forget_written(path, decoder, instruction);
	}
	return GOES_ON;
}

static bool is_own_return(const struct path *path)
{
	struct value sp = path->registers[DWARF_SP];

	if (!is_address(sp) || (sp.base == DWARF_SP && sp.offset < 0) || !load(path, sp).loaded)
		return false;
	return is_aligned_like_calls(path, 8);
}

static struct register_rule register_rule_for(u8 number, struct value value)
{
	/* An empty expression fails, which leaves the register unknown. */
	return (struct register_rule){ .number = number,
				       .base = value.base == UNKNOWN_BASE ? BASE_EXPRESSION :
									    value.base,
				       .loads = value.loaded,
				       .offset = value.offset };
}

/* From the caller's registers, with sp pointing at the return address. */
static struct frame_rule *rule_for(const struct value *registers)
{
	struct register_rule cfa = register_rule_for(0, plus(registers[DWARF_SP], 8));
	struct register_rule rules[NR_REGISTERS] = {
		{ .number = DWARF_PC, .base = BASE_CFA, .loads = true, .offset = -8 },
	};
	struct frame_rule *rule;
	u32 count = 1;

	for (u32 number = 0; number < DWARF_PC; number++) {
		if (abi_x86_64.callee_saved >> number & 1)
			rules[count++] = register_rule_for(number, registers[number]);
	}
	rule = rule_create(FRAME_CALLED, &cfa, rules, count);
	rule->is_inferred = true;
	return rule;
}

static bool decode(csh decoder, const struct binary *binary, u64 *offset, cs_insn *instruction)
{
	const u8 *code;
	size_t left;
	u64 address;

	if (*offset >= binary->size || !binary_address_of(binary, *offset, &address))
		return false;
	code = binary->contents + *offset;
	left = binary->size - *offset;
	return cs_disasm_iter(decoder, &code, &left, offset, instruction);
}

#define ANY_RETURN 0

/* Follows every branch until a path reaches the goal, which is an offset or ANY_RETURN. */
static bool explore(csh decoder, const struct binary *binary, struct path *path, u64 goal)
{
	cs_insn *instruction = cs_malloc(decoder);
	ARRAY(struct path) branches = { 0 };
	struct map seen = { 0 };
	bool reached = false;

	while (instruction && !reached && seen.count < MAX_INSTRUCTIONS) {
		enum progress progress = DEAD_END;
		bool is_new = !map_get(&seen, path->offset);

		map_set(&seen, path->offset, true);
		if (is_new && decode(decoder, binary, &path->offset, instruction)) {
			if (instruction->id != X86_INS_JMP &&
			    cs_insn_group(decoder, instruction, X86_GRP_JUMP)) {
				array_push(&branches, *path);
				branches.items[branches.count - 1].offset =
					instruction->detail->x86.operands[0].imm;
				continue;
			}
			progress = execute(path, decoder, instruction);
		}
		reached = goal == ANY_RETURN ? progress == RETURNS && is_own_return(path) :
					       progress == GOES_ON && path->offset == goal;
		if (reached || progress == GOES_ON)
			continue;
		if (!branches.count)
			break;
		*path = branches.items[--branches.count];
	}
	if (instruction)
		cs_free(instruction, 1);
	array_free(&branches);
	map_free(&seen);
	return reached;
}

static bool follow(const struct binary *binary, struct path *path, u64 from, bool follows_call,
		   u64 goal)
{
	bool reached;
	csh decoder;

	*path = (struct path){ .offset = from, .sp_at_call = unknown };
	for (u8 number = 0; number < NR_REGISTERS; number++)
		path->registers[number].base = number;
	if (follows_call)
		path->sp_at_call = path->registers[DWARF_SP];
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
		return false;
	cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
	reached = explore(decoder, binary, path, goal);
	cs_close(&decoder);
	return reached;
}

struct frame_rule *scan_to_return(const struct binary *binary, u64 offset, bool follows_call)
{
	struct path path;

	return follow(binary, &path, offset, follows_call, ANY_RETURN) ? rule_for(path.registers) :
									 NULL;
}

/* Where a register's value from the function's start is now, with sp as the base. */
static struct value original_of(const struct path *path, u8 number)
{
	struct value now = path->registers[number];

	for (u32 i = 0; i < path->nr_pushes; i++) {
		struct value place = path->pushes[i].place, value = path->pushes[i].value;

		if (place.base == DWARF_SP && value.base == number && !value.loaded &&
		    !value.offset)
			return (struct value){ DWARF_SP, true,
					       place.offset - path->registers[DWARF_SP].offset };
	}
	return now.base == number && !now.loaded && !now.offset ? now : unknown;
}

/* Whether the bytes before an offset are padding, a return, a jump or a call. */
static bool can_end_function(const struct binary *binary, u64 offset)
{
	const u8 *end = binary->contents + offset;

	return !end[-1] || end[-1] == 0x90 || end[-1] == 0xc3 || end[-1] == 0xcc ||
	       end[-2] == 0xeb || end[-2] == 0xff || end[-5] == 0xe8 || end[-5] == 0xe9;
}

/* Compilers save these registers, or make room, before anything else in a function that makes calls. */
static bool opens_frame(const struct binary *binary, u64 offset)
{
	const u8 *code = binary->contents + offset;

	if (offset + 8 > binary->size)
		return false;
	if (!memcmp(code, "\xf3\x0f\x1e\xfa", 4)) /* endbr64 */
		code += 4;
	return code[0] == 0x53 || code[0] == 0x55 || /* push %rbx, %rbp */
	       (code[0] == 0x41 && code[1] >= 0x54 && code[1] <= 0x57) || /* push %r12 to %r15 */
	       (code[0] == 0x48 && (code[1] == 0x81 || code[1] == 0x83) &&
		code[2] == 0xec); /* sub from %rsp */
}

/* From anywhere but its function's start, a path has made too little room to align a call. */
struct frame_rule *scan_from_start(const struct binary *binary, u64 return_offset)
{
	u64 start = (return_offset - 1) & -(u64)FUNCTION_ALIGNMENT;
	struct value registers[NR_REGISTERS], sp;
	struct path path;

	for (u32 left = MAX_STARTS; left && start && start < binary->size;
	     left--, start -= FUNCTION_ALIGNMENT) {
		if (!can_end_function(binary, start) || !opens_frame(binary, start) ||
		    !follow(binary, &path, start, false, return_offset))
			continue;
		sp = path.registers[DWARF_SP];
		if (!is_address(sp) || sp.base != DWARF_SP || sp.offset >= 0 ||
		    sp.offset < -(1 << 20) || (sp.offset & 15) != 8)
			continue;
		for (u8 number = 0; number < NR_REGISTERS; number++)
			registers[number] = original_of(&path, number);
		registers[DWARF_SP] = (struct value){ DWARF_SP, false, -sp.offset };
		return rule_for(registers);
	}
	return NULL;
}

/* The length of "call *operand", from its ModRM byte and the one after it. */
static u64 indirect_call_length(u8 modrm, u8 sib)
{
	static const u8 displacement[] = { 0, 1, 4, 0 };
	u8 mode = modrm >> 6, base = modrm & 7;
	bool has_sib = mode != 3 && base == 4;

	if (!mode && (has_sib ? (sib & 7) : base) == 5)
		return 2 + has_sib + 4;
	return 2 + has_sib + displacement[mode];
}

bool scan_follows_call(const struct binary *binary, u64 offset)
{
	const u8 *end = binary->contents + min_u64(offset, binary->size);

	if (offset < 7 || offset >= binary->size)
		return false;
	for (u64 length = 2; length <= 7; length++) {
		const u8 *at = end - length;

		if (at[0] == 0xff && (at[1] >> 3 & 7) == 2 &&
		    indirect_call_length(at[1], at[2]) == length)
			return true;
	}
	return end[-5] == 0xe8;
}
