// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/rule.h"

#include <dwarf.h>
#include <string.h>

#include "base/alloc.h"
#include "unwind/expression.h"

#define LONGEST_EXPRESSION 256

struct frame_rule *rule_create(enum frame_kind kind, const struct register_rule *cfa,
			       const struct register_rule *rules, u32 count)
{
	struct frame_rule *rule = xcalloc(1, sizeof(*rule) + count * sizeof(*rules));

	rule->kind = kind;
	rule->nr_registers = count;
	if (cfa)
		rule->cfa = *cfa;
	if (count)
		memcpy(rule->registers, rules, count * sizeof(*rules));
	return rule;
}

void rule_destroy(struct frame_rule *rule)
{
	for (u32 i = 0; i < rule->nr_registers; i++)
		free(rule->registers[i].ops);
	free(rule->cfa.ops);
	free(rule);
}

/* The two forms that nearly all rules have skip the evaluator. */
static struct register_rule register_rule_of(const Dwarf_Op *ops, size_t count)
{
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < NR_REGISTERS)
		return (struct register_rule){ .base = ops->number, .offset = (s64)ops->number2 };
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
		return (struct register_rule){ .base = BASE_CFA, .offset = (s64)ops[1].number };
	if (count > LONGEST_EXPRESSION)
		count = 0;
	return (struct register_rule){ .base = BASE_EXPRESSION,
				       .nr_ops = count,
				       .ops = xmemdup(ops, count * sizeof(*ops)) };
}

static bool gives_value(const Dwarf_Op *last)
{
	return last->atom == DW_OP_stack_value || last->atom == DW_OP_regx ||
	       (last->atom >= DW_OP_reg0 && last->atom <= DW_OP_reg31);
}

struct frame_rule *rule_from_libdw(Dwarf_Frame *frame, const struct abi *abi)
{
	struct register_rule rules[NR_REGISTERS], cfa;
	Dwarf_Op few[3], *ops;
	bool is_signal;
	size_t nr_ops;
	u32 count = 0;

	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) != abi->pc ||
	    dwarf_frame_register(frame, abi->pc, few, &ops, &nr_ops))
		return rule_create(FRAME_UNKNOWN, NULL, NULL, 0);
	/* Without operations, a pointer means "undefined" and none means "unchanged". */
	if (!nr_ops)
		return rule_create(ops ? FRAME_ROOT : FRAME_UNKNOWN, NULL, NULL, 0);
	if (dwarf_frame_cfa(frame, &ops, &nr_ops) || !nr_ops)
		return rule_create(FRAME_UNKNOWN, NULL, NULL, 0);
	cfa = register_rule_of(ops, nr_ops);

	/* "Undefined" is passed over: libdw's defaults wrongly say that of rbx. */
	for (u8 number = 0; number <= abi->pc; number++) {
		if (dwarf_frame_register(frame, number, few, &ops, &nr_ops) || !nr_ops)
			continue;
		if (number == abi->sp && nr_ops == 2 && ops->atom == DW_OP_call_frame_cfa &&
		    ops[1].atom == DW_OP_stack_value)
			continue;
		rules[count] = register_rule_of(ops, nr_ops);
		rules[count].number = number;
		rules[count++].loads = !gives_value(&ops[nr_ops - 1]);
	}
	return rule_create(is_signal ? FRAME_SIGNAL : FRAME_CALLED, &cfa, rules, count);
}

struct frame_rule *rule_from_compact(struct hrs_rule compact, const struct abi *abi)
{
	/* A compact rule counts in 64-bit words. */
	s64 shrink = 8 / abi->word;
	struct register_rule cfa = { .base = compact.kind == HRS_RULE_SP ? abi->sp : abi->bp,
				     .offset = compact.cfa_offset / shrink };
	struct register_rule rules[] = {
		{ .number = abi->pc, .base = BASE_CFA, .loads = true, .offset = -abi->word },
		{ .number = abi->bp,
		  .base = BASE_CFA,
		  .loads = true,
		  .offset = compact.bp_offset / shrink },
	};

	if (compact.kind > HRS_RULE_OTHER_STACK)
		return rule_create(compact.kind == HRS_RULE_ROOT ? FRAME_ROOT : FRAME_UNKNOWN, NULL,
				   NULL, 0);
	return rule_create(compact.kind == HRS_RULE_OTHER_STACK ? FRAME_OTHER_STACK : FRAME_CALLED,
			   &cfa, rules, compact.bp_offset ? 2 : 1);
}

static bool follow(const struct register_rule *saved, struct unwind_state *state, u64 cfa,
		   u64 *value)
{
	if (likely(saved->base == BASE_CFA))
		*value = cfa;
	else if (saved->base == BASE_EXPRESSION ?
			 !expression_evaluate(saved->ops, saved->nr_ops, state, cfa, value) :
			 !unwind_state_get(state, saved->base, value))
		return false;
	*value += saved->offset;
	return !saved->loads || unwind_state_read(state, *value, value);
}

/* An epilogue's rules still point at the slots that it has popped, and perf copies nothing below sp. */
static bool was_popped(const struct register_rule *saved, const struct unwind_state *state, u64 cfa,
		       u64 *value)
{
	return saved->base == BASE_CFA && saved->number != state->abi->pc &&
	       cfa + saved->offset < state->registers[state->abi->sp] &&
	       unwind_state_get(state, saved->number, value);
}

bool rule_apply(const struct frame_rule *rule, struct unwind_state *state)
{
	const struct abi *abi = state->abi;
	u32 known = (state->known & abi->callee_saved) | 1 << abi->sp;
	u64 values[NR_REGISTERS], cfa, sp = state->registers[abi->sp];
	bool pc_was_on_stack = false;

	if (!follow(&rule->cfa, state, 0, &cfa))
		return false;
	for (u32 i = 0; i < rule->nr_registers; i++) {
		const struct register_rule *saved = &rule->registers[i];

		values[i] = 0;
		if (follow(saved, state, cfa, &values[i]) ||
		    was_popped(saved, state, cfa, &values[i]))
			known |= 1U << saved->number;
		else
			known &= ~(1U << saved->number);
		if (saved->number == abi->pc)
			pc_was_on_stack = saved->loads;
	}
	state->registers[abi->sp] = cfa;
	for (u32 i = 0; i < rule->nr_registers; i++)
		state->registers[rule->registers[i].number] = values[i];
	state->known = known;

	if (!(known >> abi->pc & 1) || !(known >> abi->sp & 1))
		return false;
	/* vfork and longjmp hold the return address in a register, and need not raise the stack. */
	return rule->kind == FRAME_SIGNAL || rule->kind == FRAME_OTHER_STACK || !pc_was_on_stack ||
	       state->registers[abi->sp] > sp;
}
