// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/x86/path.h"

#include <dwarf.h>

/* Assembly that realigns its stack keeps the old sp in the frame, and its registers below that. */
#define MAX_LOADS 2

#define LOW(x, number) \
	[X86_REG_R##x] = (number) + 1, [X86_REG_E##x] = (number) + 1, [X86_REG_##x] = (number) + 1
#define HIGH(n)                                                                             \
	[X86_REG_R##n] = (n) + 1, [X86_REG_R##n##D] = (n) + 1, [X86_REG_R##n##W] = (n) + 1, \
	[X86_REG_R##n##B] = (n) + 1

/* A general register in any of its widths; -1 for the others. */
static int number_of(x86_reg reg)
{
	/* clang-format off */
	static const u8 numbers[X86_REG_ENDING] = {
		LOW(AX, 0), LOW(DX, 1), LOW(CX, 2), LOW(BX, 3), LOW(SI, 4), LOW(DI, 5), LOW(BP, 6),
		LOW(SP, 7), HIGH(8), HIGH(9), HIGH(10), HIGH(11), HIGH(12), HIGH(13), HIGH(14),
		HIGH(15), [X86_REG_AL] = 1, [X86_REG_AH] = 1, [X86_REG_DL] = 2, [X86_REG_DH] = 2,
		[X86_REG_CL] = 3, [X86_REG_CH] = 3, [X86_REG_BL] = 4, [X86_REG_BH] = 4,
		[X86_REG_SIL] = 5, [X86_REG_DIL] = 6, [X86_REG_BPL] = 7, [X86_REG_SPL] = 8,
	};
	/* clang-format on */

	return reg < X86_REG_ENDING ? numbers[reg] - 1 : -1;
}

static bool is_known(struct value value)
{
	return value.symbol != UNKNOWN_SYMBOL;
}

static bool are_equal(struct value a, struct value b)
{
	return a.symbol == b.symbol && a.offset == b.offset;
}

static struct value plus(struct value value, s64 change)
{
	if (!is_known(value) || __builtin_add_overflow(value.offset, change, &value.offset))
		return UNKNOWN_VALUE;
	return value;
}

static struct value new_symbol(const struct path *path, struct value place)
{
	array_push(path->symbols, place);
	return (struct value){ DWARF_PC + path->symbols->count - 1, 0 };
}

void path_begin(struct path *path, struct symbols *symbols, u64 offset)
{
	*path = (struct path){ .offset = offset, .symbols = symbols };
	for (u32 number = 0; number < DWARF_PC; number++)
		path->registers[number].symbol = number;
}

static int find_store(const struct path *path, struct value place)
{
	for (u32 i = 0; i < path->nr_stores; i++) {
		if (are_equal(path->stores[i].place, place))
			return (int)i;
	}
	return -1;
}

static struct value load(const struct path *path, struct value place)
{
	int at = find_store(path, place);

	if (!is_known(place))
		return UNKNOWN_VALUE;
	return at < 0 ? new_symbol(path, place) : path->stores[at].value;
}

static bool store(struct path *path, struct value place, struct value value)
{
	int at = find_store(path, place);

	if (at < 0 && (!is_known(place) || path->nr_stores == MAX_STORES))
		return false;
	if (at < 0)
		at = (int)path->nr_stores++;
	path->stores[at].place = place;
	path->stores[at].value = value;
	return true;
}

/* Most of what a function stores is of no interest, and would crowd out the rest. */
static bool is_worth_storing(const struct path *path, struct value place, struct value value)
{
	if (find_store(path, place) >= 0)
		return true;
	if (path->nr_stores >= MAX_STORES * 2 / 3 ||
	    place.symbol != path->registers[DWARF_SP].symbol)
		return false;
	return value.symbol < DWARF_PC;
}

static struct value place_of(const struct path *path, const cs_x86_op *operand)
{
	int base = operand->type == X86_OP_MEM && !operand->mem.index && !operand->mem.segment ?
			   number_of(operand->mem.base) :
			   -1;

	return base < 0 ? UNKNOWN_VALUE : plus(path->registers[base], (s32)operand->mem.disp);
}

static struct value value_of(const struct path *path, const cs_x86_op *operand, u8 word)
{
	int number = operand->type == X86_OP_REG ? number_of(operand->reg) : -1;

	if (operand->size != word)
		return UNKNOWN_VALUE;
	return number >= 0 ? path->registers[number] : load(path, place_of(path, operand));
}

static void assign(struct path *path, const cs_x86_op *operand, struct value value, u8 word)
{
	int number = operand->type == X86_OP_REG ? number_of(operand->reg) : -1;
	struct value place = place_of(path, operand);

	if (operand->size != word)
		value = UNKNOWN_VALUE;
	if (number >= 0)
		path->registers[number] = value;
	else if (is_known(place) && is_worth_storing(path, place, value))
		store(path, place, value);
}

bool path_push(struct path *path, struct value value, u8 word)
{
	struct value *sp = &path->registers[DWARF_SP];

	*sp = plus(*sp, -word);
	return store(path, *sp, value);
}

static struct value pop(struct path *path, u8 word)
{
	struct value *sp = &path->registers[DWARF_SP], value = load(path, *sp);

	*sp = plus(*sp, word);
	return value;
}

static void forget_written(struct path *path, const struct disassembler *reader)
{
	cs_regs read, written;
	u8 nr_read, nr_written = 0;

	cs_regs_access(reader->handle, reader->instruction, read, &nr_read, written, &nr_written);
	for (u8 i = 0; i < nr_written; i++) {
		int number = number_of(written[i]);

		if (number >= 0)
			path->registers[number] = UNKNOWN_VALUE;
	}
}

bool path_execute(struct path *path, const struct disassembler *reader)
{
	const cs_x86_op *first = reader->operands, *second = first + 1;
	u32 id = reader->instruction->id;
	u8 word = reader->word;

	switch (id) {
	case X86_INS_PUSH:
		return path_push(path, value_of(path, first, word), word);
	case X86_INS_PUSHFD:
	case X86_INS_PUSHFQ:
		return path_push(path, UNKNOWN_VALUE, word);
	case X86_INS_POP:
		assign(path, first, pop(path, word), word);
		break;
	case X86_INS_POPFD:
	case X86_INS_POPFQ:
		pop(path, word);
		break;
	case X86_INS_LEAVE:
		path->registers[DWARF_SP] = path->registers[DWARF_BP];
		path->registers[DWARF_BP] = pop(path, word);
		break;
	case X86_INS_MOV:
		assign(path, first, value_of(path, second, word), word);
		break;
	case X86_INS_LEA:
		assign(path, first, place_of(path, second), word);
		break;
	case X86_INS_ADD:
	case X86_INS_SUB:
		assign(path, first,
		       second->type != X86_OP_IMM ?
			       UNKNOWN_VALUE :
			       plus(value_of(path, first, word),
				    (id == X86_INS_ADD ? 1 : -1) * (s64)(s32)second->imm),
		       word);
		break;
	default:
		forget_written(path, reader);
	}
	/* What is stored in a realigned frame can still be read back from it. */
	if (!is_known(path->registers[DWARF_SP]))
		path->registers[DWARF_SP] = new_symbol(path, UNKNOWN_VALUE);
	return true;
}

/* An empty expression fails, which leaves the register unknown. */
static struct register_rule register_rule_for(const struct path *path, struct value value,
					      const struct abi *abi)
{
	Dwarf_Op ops[1 + 2 * MAX_LOADS], *end = ops + ARRAY_SIZE(ops), *op = end;

	while (is_known(value) && value.symbol >= DWARF_PC && op - ops > 2) {
		*--op = (Dwarf_Op){ .atom = DW_OP_plus_uconst, .number = (s64)value.offset };
		*--op = (Dwarf_Op){ .atom = DW_OP_deref };
		value = path->symbols->items[value.symbol - DWARF_PC];
	}
	if (value.symbol >= DWARF_PC)
		return (struct register_rule){ .base = BASE_EXPRESSION };
	if (op == end || (op + 2 == end && !end[-1].number))
		return (struct register_rule){ .base = abi_number(abi, value.symbol),
					       .loads = op != end,
					       .offset = value.offset };
	*--op = (Dwarf_Op){ .atom = DW_OP_bregx,
			    .number = abi_number(abi, value.symbol),
			    .number2 = (s64)value.offset };
	return (struct register_rule){ .base = BASE_EXPRESSION,
				       .nr_ops = end - op,
				       .ops = xmemdup(op, (end - op) * sizeof(*op)) };
}

struct frame_rule *path_rule_at_return(const struct path *path, const struct abi *abi)
{
	struct register_rule rules[NR_REGISTERS] = {
		{ .number = abi->pc, .base = BASE_CFA, .loads = true, .offset = -abi->word },
	};
	struct value sp = path->registers[DWARF_SP];
	struct register_rule cfa;
	struct frame_rule *rule;
	u32 count = 1;

	if ((sp.symbol == DWARF_SP && sp.offset < 0) || find_store(path, sp) >= 0)
		return NULL;
	cfa = register_rule_for(path, plus(sp, abi->word), abi);
	if (cfa.base == BASE_EXPRESSION && !cfa.nr_ops)
		return NULL;
	/* All registers, since assembly may keep its old sp in any of them across its own calls. */
	for (u32 number = 0; number < abi->pc; number++) {
		if (number == DWARF_SP ||
		    are_equal(path->registers[number], (struct value){ number, 0 }))
			continue;
		rules[count] = register_rule_for(path, path->registers[number], abi);
		rules[count++].number = abi_number(abi, number);
	}
	rule = rule_create(FRAME_CALLED, &cfa, rules, count);
	rule->is_inferred = true;
	return rule;
}

/* Where a register's value from the function's start is now. */
static struct value original_of(const struct path *path, u32 number)
{
	struct value original = { number, 0 }, sp = path->registers[DWARF_SP];

	for (u32 i = 0; i < path->nr_stores; i++) {
		struct value place = path->stores[i].place;

		if (place.symbol == DWARF_SP && are_equal(path->stores[i].value, original))
			return new_symbol(path, plus(place, -(s64)sp.offset));
	}
	return are_equal(path->registers[number], original) ? original : UNKNOWN_VALUE;
}

struct frame_rule *path_rule_from_start(const struct path *path, const struct abi *abi)
{
	struct path back = { .symbols = path->symbols };

	for (u32 number = 0; number < DWARF_PC; number++)
		back.registers[number] = original_of(path, number);
	back.registers[DWARF_SP] = (struct value){ DWARF_SP, -path->registers[DWARF_SP].offset };
	return path_rule_at_return(&back, abi);
}
