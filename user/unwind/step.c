// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/step.h"

#include "unwind/x86/lengths.h"

#define HIGHEST_ADDRESS ((1ULL << 56) - 1)

bool step_by_rule(struct unwinding *unwinding, const struct frame_rule *rule, struct frame *frame,
		  struct unwind_state *state)
{
	struct caller caller;
	struct frame next;

	if (!rule || rule->kind == FRAME_UNKNOWN || !rule_evaluate(rule, state, &caller))
		return false;
	frame_find(unwinding, caller.pc, rule->kind == FRAME_SIGNAL, &next);
	if (!frame_is_credible(&next)) {
		unwinding->met_unknown_code |= !next.range && caller.pc;
		return false;
	}
	rule_commit(rule, &caller, state);
	*frame = next;
	return true;
}

static bool read_word(const void *state, __u64 address, __u64 *word)
{
	return unwind_state_read((struct unwind_state *)state, address, (u64 *)word);
}

static enum step switch_go_stack(struct unwinding *unwinding, struct frame *frame,
				 struct unwind_state *state)
{
	struct hrs_frame caller = { .sp = state->registers[DWARF_SP],
				    .bp = state->registers[DWARF_BP] };
	enum hrs_step step = hrs_step_in_go(&caller, &frame->rule->compact, &state->goroutine,
					    HIGHEST_ADDRESS, read_word, state);
	struct frame next;

	if (step != HRS_STEP_CALLER)
		return step == HRS_STEP_BY_RULE ? STEP_ROOT : STEP_CUT;
	frame_find(unwinding, caller.pc + 1, false, &next);
	if (!frame_is_credible(&next))
		return STEP_CUT;
	state->registers[DWARF_SP] = caller.sp;
	state->registers[DWARF_BP] = caller.bp;
	state->registers[DWARF_PC] = caller.pc + 1;
	*frame = next;
	return STEP_CALLER;
}

/* A damaged return address is far more likely to lead into the middle of a function. */
static bool is_start_of_code(const struct frame *frame, const struct unwind_state *state)
{
	const struct binary *binary = frame->file->binary;
	u64 offset = frame_next_offset(frame);

	return state->abi != &abi_x86_64 ||
	       (offset >= INSTRUCTION_REACH && offset + INSTRUCTION_REACH <= binary->size &&
		may_start_code(binary->contents + offset));
}

/*
 * A coroutine's entry is never called. Its return address is 0, or the start of some code that ends
 * the coroutine and has no caller in its turn.
 */
static bool ends_coroutine(struct unwinding *unwinding, const struct frame *frame,
			   const struct caller *caller, const struct unwind_state *state,
			   bool is_proven)
{
	struct unwind_state beyond = *state;
	const struct frame_rule *rule;
	struct frame end;
	u64 offset;

	/* Without the instructions' word for it, a wrong rule could have found any value. */
	is_proven |= !frame->is_exact && !(caller->cfa % 16);
	if (!caller->pc)
		return is_proven;
	frame_find(unwinding, caller->pc, true, &end);
	if (!end.file)
		return false;
	offset = frame_next_offset(&end);
	if (offset + HRS_CODE_AHEAD <= end.file->binary->size &&
	    hrs_leaves_stack(end.file->binary->contents + offset))
		return true;
	rule = end.rule;
	if (!is_proven || !is_start_of_code(&end, state))
		return false;
	if (rule->kind != FRAME_CALLED)
		return rule->kind == FRAME_ROOT || rule->kind == FRAME_UNKNOWN;
	if (rule->cfa.base != state->abi->sp || rule->cfa.offset != state->abi->word)
		return false;
	rule_commit(frame->rule, caller, &beyond);
	return !step_by_rule(unwinding, rule, &end, &beyond);
}

/* The frame's rule is wrong, or it is right and nothing called the frame. */
static enum step recover(struct unwinding *unwinding, struct frame *frame,
			 struct unwind_state *state)
{
	const struct frame_rule *rule = frame->rule;
	const struct frame_rule *inferred =
		rule->is_inferred ? rule : frame_infer(unwinding, frame, state->copy);
	struct caller by_rule, by_code;

	if (inferred != rule && step_by_rule(unwinding, inferred, frame, state))
		return STEP_CALLER;
	if (rule->kind != FRAME_CALLED || !rule_evaluate(rule, state, &by_rule))
		return STEP_CUT;
	if (inferred && (!rule_evaluate(inferred, state, &by_code) || by_code.cfa != by_rule.cfa))
		return STEP_CUT;
	/* One inference cannot vouch for itself. */
	if (rule->is_inferred && by_rule.cfa % 16)
		return STEP_CUT;
	return ends_coroutine(unwinding, frame, &by_rule, state, inferred && inferred != rule) ?
		       STEP_ROOT :
		       STEP_CUT;
}

enum step step_in_file(struct unwinding *unwinding, struct frame *frame, struct unwind_state *state)
{
	const struct frame_rule *rule = frame->rule;

	if (!rule)
		return STEP_CUT;
	if (rule->kind == FRAME_ROOT ||
	    (rule->kind == FRAME_CLONING && !state->registers[DWARF_AX]))
		return STEP_ROOT;
	if (rule->kind == FRAME_GO_SWITCH)
		return switch_go_stack(unwinding, frame, state);
	return step_by_rule(unwinding, rule, frame, state) ? STEP_CALLER :
							     recover(unwinding, frame, state);
}
