// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/rule.h"

#include <dwarf.h>
#include <string.h>

#include "base/alloc.h"
#include "unwind/expression.h"

#define LONGEST_EXPRESSION 256

struct frame_rule *rule_create(enum frame_kind kind, const struct recipe *cfa,
			       const struct recipe *recipes, u32 count)
{
	struct frame_rule *rule = xcalloc(1, sizeof(*rule) + count * sizeof(*recipes));

	rule->kind = kind;
	rule->nr_recipes = count;
	if (cfa)
		rule->cfa = *cfa;
	if (count)
		memcpy(rule->recipes, recipes, count * sizeof(*recipes));
	return rule;
}

void rule_destroy(struct frame_rule *rule)
{
	for (u32 i = 0; i < rule->nr_recipes; i++)
		free(rule->recipes[i].ops);
	free(rule->cfa.ops);
	free(rule);
}

/* The two forms that nearly all rules have skip the evaluator. */
static struct recipe recipe_of(const Dwarf_Op *ops, size_t count)
{
	if (count == 1 && ops->atom == DW_OP_bregx && ops->number < HRS_NR_REGISTERS)
		return (struct recipe){ .base = ops->number, .offset = (s64)ops->number2 };
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
		return (struct recipe){ .base = RECIPE_CFA, .offset = (s64)ops[1].number };
	if (count > LONGEST_EXPRESSION)
		count = 0;
	return (struct recipe){ .base = RECIPE_EXPRESSION,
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
	struct recipe recipes[HRS_NR_REGISTERS], cfa;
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
	cfa = recipe_of(ops, nr_ops);

	/* "Undefined" is passed over: libdw's defaults wrongly say that of rbx. */
	for (u8 number = 0; number <= abi->pc; number++) {
		if (dwarf_frame_register(frame, number, few, &ops, &nr_ops) || !nr_ops)
			continue;
		if (number == abi->sp && nr_ops == 2 && ops->atom == DW_OP_call_frame_cfa &&
		    ops[1].atom == DW_OP_stack_value)
			continue;
		recipes[count] = recipe_of(ops, nr_ops);
		recipes[count].number = number;
		recipes[count++].loads = !gives_value(&ops[nr_ops - 1]);
	}
	return rule_create(is_signal ? FRAME_SIGNAL : FRAME_CALLED, &cfa, recipes, count);
}

struct frame_rule *rule_from_compact(struct hrs_rule compact, const struct abi *abi)
{
	/* A compact rule counts in 64-bit words. */
	s64 shrink = 8 / abi->word;
	struct recipe cfa = { .base = compact.kind == HRS_RULE_SP ? abi->sp : abi->bp,
			      .offset = compact.cfa_offset / shrink };
	struct recipe recipes[] = {
		{ .number = abi->pc, .base = RECIPE_CFA, .loads = true, .offset = -abi->word },
		{ .number = abi->bp,
		  .base = RECIPE_CFA,
		  .loads = true,
		  .offset = compact.bp_offset / shrink },
	};

	if (compact.kind > HRS_RULE_OTHER_STACK)
		return rule_create(compact.kind == HRS_RULE_ROOT ? FRAME_ROOT : FRAME_UNKNOWN, NULL,
				   NULL, 0);
	return rule_create(compact.kind == HRS_RULE_OTHER_STACK ? FRAME_OTHER_STACK : FRAME_CALLED,
			   &cfa, recipes, compact.bp_offset ? 2 : 1);
}

static bool follow(const struct recipe *recipe, struct machine *machine, u64 cfa, u64 *value)
{
	if (likely(recipe->base == RECIPE_CFA))
		*value = cfa;
	else if (recipe->base == RECIPE_EXPRESSION ?
			 !expression_evaluate(recipe->ops, recipe->nr_ops, machine, cfa, value) :
			 !machine_get(machine, recipe->base, value))
		return false;
	*value += recipe->offset;
	return !recipe->loads || machine_read(machine, *value, value);
}

bool rule_apply(const struct frame_rule *rule, struct machine *machine)
{
	const struct abi *abi = machine->abi;
	u32 known = (machine->known & abi->callee_saved) | 1 << abi->sp;
	u64 values[HRS_NR_REGISTERS], cfa, sp = machine->registers[abi->sp];
	bool pc_was_on_stack = false;

	if (!follow(&rule->cfa, machine, 0, &cfa))
		return false;
	for (u32 i = 0; i < rule->nr_recipes; i++) {
		const struct recipe *recipe = &rule->recipes[i];

		values[i] = 0;
		if (follow(recipe, machine, cfa, &values[i]))
			known |= 1U << recipe->number;
		else
			known &= ~(1U << recipe->number);
		if (recipe->number == abi->pc)
			pc_was_on_stack = recipe->loads;
	}
	machine->registers[abi->sp] = cfa;
	for (u32 i = 0; i < rule->nr_recipes; i++)
		machine->registers[rule->recipes[i].number] = values[i];
	machine->known = known;

	if (!(known >> abi->pc & 1) || !(known >> abi->sp & 1))
		return false;
	/* vfork and longjmp hold the return address in a register, and need not raise the stack. */
	return rule->kind == FRAME_SIGNAL || rule->kind == FRAME_OTHER_STACK || !pc_was_on_stack ||
	       machine->registers[abi->sp] > sp;
}
