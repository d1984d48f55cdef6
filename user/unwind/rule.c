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
	struct frame_rule *rule;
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
	/* Code that switches stacks poses as a signal frame, or debuggers would stop there. */
	if (count && rules[count - 1].base == BASE_CFA && rules[count - 1].offset == -abi->word)
		is_signal = false;
	rule = rule_create(is_signal ? FRAME_SIGNAL : FRAME_CALLED, &cfa, rules, count);
	/* Only __builtin_eh_return() makes a compiler tell where it has saved ax. */
	rule->lands_exceptions = !is_signal && count && rules[0].number == DWARF_AX;
	return rule;
}

struct frame_rule *rule_from_compact(struct hrs_rule compact, const struct abi *abi)
{
	static const u8 kinds[] = {
		[HRS_RULE_SP] = FRAME_CALLED,
		[HRS_RULE_BP] = FRAME_CALLED,
		[HRS_RULE_ASSUMED_BP] = FRAME_ASSUMED,
		[HRS_RULE_OTHER_STACK] = FRAME_OTHER_STACK,
		[HRS_RULE_INTERRUPTING] = FRAME_SIGNAL,
		[HRS_RULE_ROOT] = FRAME_ROOT,
		[HRS_RULE_GO_SYSTEM... HRS_RULE_GO_CALLBACK] = FRAME_GO_SWITCH,
		[HRS_RULE_GENERATED] = FRAME_GENERATED,
	};
	bool is_by_sp = compact.kind == HRS_RULE_SP || compact.kind == HRS_RULE_INTERRUPTING;
	/* A compact rule counts in 64-bit words. */
	s64 shrink = 8 / abi->word;
	struct register_rule cfa = { .base = is_by_sp ? abi->sp : abi->bp,
				     .offset = compact.cfa_offset / shrink };
	struct register_rule rules[] = {
		{ .number = abi->pc, .base = BASE_CFA, .loads = true, .offset = -abi->word },
		{ .number = abi->bp,
		  .base = BASE_CFA,
		  .loads = true,
		  .offset = compact.bp_offset / shrink },
	};
	struct frame_rule *rule =
		rule_create(kinds[compact.kind], &cfa, rules, compact.bp_offset ? 2 : 1);

	rule->compact = compact;
	return rule;
}

bool rule_to_compact(const struct frame_rule *rule, struct hrs_rule *compact)
{
	const struct register_rule *cfa = &rule->cfa;

	if (rule->kind != FRAME_CALLED || (cfa->base != DWARF_SP && cfa->base != DWARF_BP) ||
	    cfa->loads || cfa->offset <= 0 || cfa->offset > HRS_MAX_CFA_OFFSET || cfa->offset % 8)
		return false;
	*compact = (struct hrs_rule){ cfa->offset, 0,
				      cfa->base == DWARF_SP ? HRS_RULE_SP : HRS_RULE_BP };
	for (u32 i = 0; i < rule->nr_registers; i++) {
		const struct register_rule *saved = &rule->registers[i];
		s64 offset = saved->offset - (saved->base == BASE_CFA ? 0 : cfa->offset);

		if (saved->number != DWARF_BP)
			continue;
		if (!saved->loads || (saved->base != BASE_CFA && saved->base != cfa->base) ||
		    offset >= 0 || offset < HRS_MIN_BP_OFFSET || offset % 8)
			return false;
		compact->bp_offset = (s16)offset;
	}
	return true;
}

static __always_inline bool follow(const struct register_rule *saved, struct unwind_state *state,
				   u64 cfa, u64 *value)
{
	if (likely(saved->base == BASE_CFA))
		*value = cfa;
	else if (saved->base == BASE_EXPRESSION ?
			 !expression_evaluate(saved->ops, saved->nr_ops, state, cfa, value) :
			 !unwind_state_get(state, saved->base, value))
		return false;
	*value += saved->offset;
	return !saved->loads || unwind_state_load(state, *value, value);
}

/* An epilogue's rules still point at the slots that it has popped, and perf copies nothing below sp. */
static bool was_popped(const struct register_rule *saved, const struct unwind_state *state, u64 cfa,
		       u64 *value)
{
	return saved->base == BASE_CFA && saved->number != state->abi->pc &&
	       cfa + saved->offset < state->registers[state->abi->sp] &&
	       unwind_state_get(state, saved->number, value);
}

/* A stack grows down, but the next one may lie anywhere. */
static bool may_fall_to(const struct frame_rule *rule, const struct abi *abi, u64 cfa, u64 sp)
{
	if (rule->kind == FRAME_SIGNAL || rule->kind == FRAME_OTHER_STACK)
		return true;
	if (rule->kind != FRAME_CALLED || rule->cfa.base == abi->sp)
		return false;
	return rule->cfa.base == BASE_EXPRESSION ? cfa != sp : hrs_is_on_some_stack(cfa, sp);
}

/* Assembly keeps values in any register across its own calls, so none is taken to be lost. */
bool rule_evaluate(const struct frame_rule *rule, struct unwind_state *state, struct caller *caller)
{
	const struct abi *abi = state->abi;
	u32 known = state->known & ~(1U << abi->pc);
	u64 cfa, sp = state->registers[abi->sp], next_sp;
	bool pc_was_on_stack = false;

	if (!follow(&rule->cfa, state, 0, &cfa))
		return false;
	next_sp = caller->cfa = cfa;
	for (u32 i = 0; i < rule->nr_registers; i++) {
		const struct register_rule *saved = &rule->registers[i];

		caller->values[i] = 0;
		if (!follow(saved, state, cfa, &caller->values[i]) &&
		    !was_popped(saved, state, cfa, &caller->values[i])) {
			known &= ~(1U << saved->number);
			continue;
		}
		known |= 1U << saved->number;
		if (saved->number == abi->pc) {
			caller->pc = caller->values[i];
			pc_was_on_stack = saved->loads;
		} else if (unlikely(saved->number == abi->sp)) {
			next_sp = caller->values[i];
		}
	}
	caller->known = known;
	if (!(known >> abi->pc & 1) || !(known >> abi->sp & 1))
		return false;
	/* vfork and longjmp hold the return address in a register, and need not raise the stack. */
	return next_sp > sp || !pc_was_on_stack || may_fall_to(rule, abi, next_sp, sp);
}

void rule_commit(const struct frame_rule *rule, const struct caller *caller,
		 struct unwind_state *state)
{
	state->registers[state->abi->sp] = caller->cfa;
	for (u32 i = 0; i < rule->nr_registers; i++)
		state->registers[rule->registers[i].number] = caller->values[i];
	state->known = caller->known;
	state->read_outside = false;
}
