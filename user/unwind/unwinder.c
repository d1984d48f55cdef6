// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/unwinder.h"

#include "unwind/generated.h"
#include "unwind/known_calls.h"
#include "unwind/own_unwinder.h"
#include "unwind/x86/scan.h"

#define MAX_LANDINGS 4

/*
 * A function that lands an exception overwrites the registers that it has saved, one by one, with
 * those of an outer frame. This is its caller, which may thus be either, or a mixture.
 */
struct landing {
	u32 depth; /* 0 if there is none */
	struct frame frame;
	struct unwind_state state;
};

/* That frame has its registers back, but for sp, which is above its return address's own place. */
static bool move_to_landing(struct landing *landing)
{
	struct unwind_state *state = &landing->state;
	u64 *sp = &state->registers[state->abi->sp], word;

	while (unwind_state_read(state, *sp, &word)) {
		*sp += state->abi->word;
		if (word == landing->frame.address + 1)
			return true;
	}
	return false;
}

/* Whether a frame has called a function of its own file, and so not the one in another file. */
static bool calls_own_file(const struct frame *frame, const struct code_range *other)
{
	return frame->file && frame->range != other && frame->rule->call == HRS_DIRECT_CALL &&
	       file_rules_callee(frame->file, frame_next_offset(frame)) != CALLEE_LINKED;
}

static void add_patch(struct unwound *stack, const struct frame *frame)
{
	u64 offset = frame_next_offset(frame) - !frame->is_exact;

	if (stack->patches && stack->nr_patches < MAX_STACK_PATCHES && offset < UINT32_MAX)
		stack->patches[stack->nr_patches++] =
			file_rules_patch(frame->file, offset, frame->rule);
}

static enum step follow(struct unwinding *unwinding, struct frame *frame,
			struct unwind_state *state, struct unwound *stack, struct landing *landing)
{
	struct own_unwinder *own = stack->by_rules_alone ? NULL : unwinding->space->unwinder;
	enum step step = STEP_CALLER;
	struct known_calls *calls = unwinding->unwinder->calls;
	u64 version = unwinding_tag(unwinding);
	u64 tag = 2 * version + !!own;
	bool doubts_bp = false;

	while (step == STEP_CALLER && stack->depth < stack->max_depth) {
		bool may_be_known = version && !frame->is_exact && !doubts_bp, is_taken;
		const struct frame_rule *rule;
		struct frame met;

		if (may_be_known)
			known_calls_follow(calls, tag, frame, state, stack);
		if (stack->depth == stack->max_depth)
			break;
		met = *frame;
		is_taken = unlikely(own) && own->take(own, unwinding, frame, state, stack, &step);
		if (may_be_known)
			known_calls_add(calls, tag, &met, !is_taken);
		stack->has_own_frames |= is_taken;
		if (is_taken)
			continue;
		/* The leaf's rule is slow to work out, and a runtime's own unwinder has no use for it. */
		if (!frame->rule && frame->file)
			frame_find(unwinding, frame->address, true, frame);
		rule = frame->rule;
		stack->ranges[stack->depth] = frame->range;
		stack->frames[stack->depth++] = frame->address;
		if (frame->file && unlikely(rule->is_patch))
			add_patch(stack, frame);
		if (unlikely(doubts_bp) && frame->file && rule->cfa.base == state->abi->bp) {
			doubts_bp = false;
			if (step_by_rule(unwinding, frame_infer(unwinding, frame, state->copy),
					 frame, state))
				continue;
		}
		step = frame_is(frame, FRAME_GENERATED) ?
			       step_in_generated(unwinding, frame, state) :
			       step_in_file(unwinding, frame, state);
		if (step != STEP_CALLER || !rule || likely(!rule->lands_exceptions) ||
		    landing->depth)
			continue;
		*landing = (struct landing){ stack->depth, *frame, *state };
		doubts_bp = true;
		if (calls_own_file(frame, stack->ranges[stack->depth - 1]) &&
		    move_to_landing(landing))
			*state = landing->state;
	}
	return step;
}

static enum cut why_cut(const struct frame *last, const struct unwind_state *state)
{
	if (!last->range)
		return CUT_UNKNOWN_CODE;
	if (!last->rule)
		return CUT_NO_FILE;
	if (!last->file)
		return CUT_GENERATED_CODE;
	if (last->rule->kind == FRAME_UNKNOWN)
		return CUT_NO_RULE;
	return state->read_outside ? CUT_END_OF_COPY : CUT_BAD_CALLER;
}

void unwind(struct unwinder *unwinder, struct unwind_state *state, struct address_space *space,
	    u64 time_ns, struct unwound *stack)
{
	struct unwinding unwinding = { unwinder, space, time_ns, .abi = state->abi };
	struct landing landing;
	struct frame frame;
	enum step step;

	unwinder_trim(unwinder);
	if (unlikely(!unwinder->calls))
		unwinder->calls = known_calls_create();
	frame_place(&unwinding, state->registers[state->abi->pc], true, &frame);
	stack->depth = stack->nr_patches = landing.depth = 0;
	stack->has_own_frames = false;
	step = follow(&unwinding, &frame, state, stack, &landing);
	for (int left = MAX_LANDINGS;
	     step == STEP_CUT && landing.depth && left && move_to_landing(&landing); left--) {
		stack->depth = landing.depth;
		frame = landing.frame;
		*state = landing.state;
		step = follow(&unwinding, &frame, state, stack, &landing);
	}
	stack->is_whole = step == STEP_ROOT;
	stack->ran_out = state->read_outside;
	stack->cut = step == STEP_CUT ? why_cut(&frame, state) : CUT_TOO_DEEP;
	stack->met_unknown_code = !stack->is_whole && (unwinding.met_unknown_code || !frame.range);
}

bool unwinder_may_be_caller(struct unwinder *unwinder, struct address_space *space, u64 time_ns,
			    const struct mapping *mapping, u64 address, u64 callee)
{
	struct unwinding unwinding = { unwinder, space, time_ns, .abi = &abi_x86_64 };
	struct binary *binary = mapping->binary;
	struct frame frame;

	if (!binary || !binary_load(binary) ||
	    scan_call_before(binary, address + 1 - mapping->start + mapping->offset))
		return true;
	unwinder_trim(unwinder);
	frame_find(&unwinding, address + 1, false, &frame);
	if (frame_is_credible(&frame))
		return true;
	frame_find(&unwinding, callee + 1, false, &frame);
	return frame_is(&frame, FRAME_SIGNAL);
}

bool unwinder_rule_is_wrong(struct unwinder *unwinder, struct address_space *space, u64 time_ns,
			    u64 address, bool is_leaf, struct patch *patch)
{
	struct unwinding unwinding = { unwinder, space, time_ns, .abi = &abi_x86_64 };
	struct suspect suspect;
	struct frame frame;
	u64 offset;

	unwinder_trim(unwinder);
	frame_place(&unwinding, address + !is_leaf, is_leaf, &frame);
	if (!frame.file)
		return false;
	offset = frame_next_offset(&frame) - !is_leaf;
	/* This is far quicker than working out the rule. */
	if (!audit_find(&frame.file->audit, frame.file->binary, offset, &suspect))
		return false;
	frame_find(&unwinding, address + !is_leaf, is_leaf, &frame);
	if (!frame.rule->overrules)
		return false;
	*patch = file_rules_patch(frame.file, offset, frame.rule);
	return true;
}
