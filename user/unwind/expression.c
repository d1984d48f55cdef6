// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/expression.h"

#include <dwarf.h>

struct operands {
	u64 values[16];
	size_t depth;
};

static bool push(struct operands *stack, u64 value)
{
	if (stack->depth == ARRAY_SIZE(stack->values))
		return false;
	stack->values[stack->depth++] = value;
	return true;
}

static bool pop(struct operands *stack, u64 *value)
{
	if (!stack->depth)
		return false;
	*value = stack->values[--stack->depth];
	return true;
}

static bool combine(u8 atom, u64 a, u64 b, u64 *result)
{
	switch (atom) {
	case DW_OP_plus:
		*result = a + b;
		break;
	case DW_OP_minus:
		*result = a - b;
		break;
	case DW_OP_mul:
		*result = a * b;
		break;
	case DW_OP_and:
		*result = a & b;
		break;
	case DW_OP_or:
		*result = a | b;
		break;
	case DW_OP_xor:
		*result = a ^ b;
		break;
	case DW_OP_shl:
		*result = b < 64 ? a << b : 0;
		break;
	case DW_OP_shr:
		*result = b < 64 ? a >> b : 0;
		break;
	case DW_OP_shra:
		*result = (s64)a >> min_u64(b, 63);
		break;
	case DW_OP_eq:
		*result = a == b;
		break;
	case DW_OP_ne:
		*result = a != b;
		break;
	case DW_OP_ge:
		*result = (s64)a >= (s64)b;
		break;
	case DW_OP_gt:
		*result = (s64)a > (s64)b;
		break;
	case DW_OP_le:
		*result = (s64)a <= (s64)b;
		break;
	case DW_OP_lt:
		*result = (s64)a < (s64)b;
		break;
	default:
		return false;
	}
	return true;
}

/* Branches are not followed: no compiler puts one in call frame information. */
static bool apply(const Dwarf_Op *op, struct operands *stack, struct unwind_state *state, u64 cfa)
{
	u64 a, b;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(stack, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(stack, op->number);
	case DW_OP_reg0 ... DW_OP_reg31:
		return unwind_state_get(state, op->atom - DW_OP_reg0, &a) && push(stack, a);
	case DW_OP_regx:
		return unwind_state_get(state, op->number, &a) && push(stack, a);
	case DW_OP_breg0 ... DW_OP_breg31:
		return unwind_state_get(state, op->atom - DW_OP_breg0, &a) &&
		       push(stack, a + op->number);
	case DW_OP_bregx:
		return unwind_state_get(state, op->number, &a) && push(stack, a + op->number2);
	case DW_OP_call_frame_cfa:
		return push(stack, cfa);
	case DW_OP_deref:
		return pop(stack, &a) && unwind_state_read(state, a, &b) && push(stack, b);
	case DW_OP_plus_uconst:
		return pop(stack, &a) && push(stack, a + op->number);
	case DW_OP_neg:
		return pop(stack, &a) && push(stack, -a);
	case DW_OP_not:
		return pop(stack, &a) && push(stack, ~a);
	case DW_OP_dup:
		return pop(stack, &a) && push(stack, a) && push(stack, a);
	case DW_OP_drop:
		return pop(stack, &a);
	case DW_OP_swap:
		return pop(stack, &b) && pop(stack, &a) && push(stack, b) && push(stack, a);
	case DW_OP_nop:
	case DW_OP_stack_value:
		return true;
	default:
		return pop(stack, &b) && pop(stack, &a) && combine(op->atom, a, b, &a) &&
		       push(stack, a);
	}
}

bool expression_evaluate(const Dwarf_Op *ops, size_t count, struct unwind_state *state, u64 cfa,
			 u64 *result)
{
	struct operands stack;

	stack.depth = 0;
	for (size_t i = 0; i < count; i++) {
		if (!apply(&ops[i], &stack, state, cfa))
			return false;
	}
	if (!pop(&stack, result))
		return false;
	if (state->abi->word == sizeof(u32))
		*result = (u32)*result;
	return true;
}
