// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A frame's unused words still hold the return addresses of earlier calls. So one that is found on
 * the stack counts only if its call can have led to generated code, and its callers hold.
 */
#include "unwind/generated.h"

#define LARGEST_FRAME 8192
/* A chain of callers that is this long is not taken for leftovers, even if it is then cut. */
#define FIRM_CHAIN 3
#define LONGEST_TRIAL 512
#define MAX_TRIALS 16

/* A frame's caller, if a certain word of the stack is its return address. */
struct candidate {
	struct frame frame;
	struct unwind_state state;
	/* Of the caller's own caller. */
	u64 next_sp;
	bool is_called_indirectly;
};

enum verdict {
	LEFT_OVER,
	UNSURE,
	HOLDS,
};

static enum callee callee_of(const struct frame *frame)
{
	return frame->file ? file_rules_callee(frame->file, frame_next_offset(frame)) : CALLEE_NONE;
}

/* Running out of bytes in a search says nothing about the stack. */
static bool place_word(struct unwinding *unwinding, const struct unwind_state *state, u64 slot,
		       struct candidate *candidate)
{
	const struct abi *abi = state->abi;
	u64 pc;

	candidate->state = *state;
	if (!unwind_state_read(&candidate->state, slot, &pc))
		return false;
	candidate->state.registers[abi->pc] = pc;
	candidate->state.registers[abi->sp] = slot + abi->word;
	frame_place(unwinding, pc, false, &candidate->frame);
	return true;
}

static enum verdict try_callers(struct unwinding *unwinding, struct candidate *candidate)
{
	struct unwind_state state = candidate->state;
	struct unwinding trial = *unwinding;
	struct frame frame;

	frame_find(&trial, candidate->frame.address + 1, false, &candidate->frame);
	frame = candidate->frame;
	for (u32 depth = 0; depth < LONGEST_TRIAL; depth++) {
		bool is_by_sp = frame.rule && frame.rule->cfa.base == state.abi->sp;
		enum step step;

		if (frame_is(&frame, FRAME_GENERATED))
			return HOLDS;
		step = step_in_file(&trial, &frame, &state);
		if (step == STEP_ROOT)
			return depth ? HOLDS : UNSURE;
		if (step == STEP_CUT)
			return depth < FIRM_CHAIN && is_by_sp && !state.read_outside ? LEFT_OVER :
										       UNSURE;
		if (!depth) {
			candidate->next_sp = state.registers[state.abi->sp];
			candidate->is_called_indirectly =
				!frame.file || callee_of(&frame) == CALLEE_ANY;
		}
	}
	return HOLDS;
}

/*
 * The code may have saved bp and put it to other use. Of the values that it may have had, a higher
 * one could lead to the root too, but past some callers.
 */
static enum verdict try_frame_pointers(struct unwinding *unwinding, struct candidate *candidate,
				       u64 sp)
{
	struct unwind_state *state = &candidate->state;
	const struct abi *abi = state->abi;
	u64 end = state->registers[abi->sp], own = state->registers[abi->bp], floor = end;
	enum verdict verdict;

	state->known &= ~(1U << abi->bp);
	verdict = try_callers(unwinding, candidate);
	for (int left = MAX_TRIALS; verdict == UNSURE && left; left--) {
		u64 lowest = own >= floor ? own : UINT64_MAX, word;

		for (u64 slot = sp; slot < end; slot += abi->word) {
			if (unwind_state_read(state, slot, &word) && word >= floor && word < lowest)
				lowest = word;
		}
		if (lowest == UINT64_MAX)
			break;
		state->registers[abi->bp] = lowest;
		state->known |= 1U << abi->bp;
		floor = lowest + 1;
		if (try_callers(unwinding, candidate) == HOLDS)
			return HOLDS;
	}
	return verdict;
}

static enum step search_stack(struct unwinding *unwinding, struct frame *frame,
			      struct unwind_state *state)
{
	u64 sp = state->registers[state->abi->sp];
	struct candidate found;
	int left = MAX_TRIALS;

	for (u64 slot = sp; left && slot - sp < LARGEST_FRAME; slot += state->abi->word) {
		enum verdict verdict;

		/* Other generated code may be the caller, and it has no rules to try that by. */
		if (!place_word(unwinding, state, slot, &found) ||
		    frame_is(&found.frame, FRAME_GENERATED))
			break;
		if (callee_of(&found.frame) < CALLEE_JUMPS)
			continue;
		left--;
		verdict = try_frame_pointers(unwinding, &found, sp);
		if (verdict == LEFT_OVER)
			continue;
		/* The same call may have gone to this function earlier, and to the code now. */
		if (verdict == UNSURE || (found.is_called_indirectly && slot != sp))
			break;
		*frame = found.frame;
		*state = found.state;
		return STEP_CALLER;
	}
	return STEP_CUT;
}

/* Whether a word near sp may be a leaf's return address, so that bp is some caller's. */
static bool may_lack_frame(struct unwinding *unwinding, const struct unwind_state *state,
			   bool is_native)
{
	u32 nr_words = is_native ? HRS_WORDS_OF_A_STUB : 1;
	const struct abi *abi = state->abi;
	u64 slot = state->registers[abi->sp], bp = state->registers[abi->bp];
	struct candidate found;

	for (; nr_words && slot < bp; nr_words--, slot += abi->word) {
		if (!place_word(unwinding, state, slot, &found) ||
		    callee_of(&found.frame) < (is_native ? CALLEE_JUMPS : CALLEE_ANY) ||
		    try_callers(unwinding, &found) != HOLDS ||
		    frame_is(&found.frame, FRAME_ASSUMED))
			continue;
		/* A function with a frame of fixed size was called from where the leaf is now. */
		if (found.frame.rule->cfa.base != abi->sp ||
		    found.next_sp != bp + 2 * (u64)abi->word)
			return true;
	}
	return false;
}

/* Code without unwind information that keeps a frame pointer, and calls what jumps on to anywhere. */
static bool is_runtimes_stub(const struct frame *frame)
{
	return frame->rule->is_inferred && frame->rule->cfa.base == DWARF_BP &&
	       callee_of(frame) == CALLEE_JUMPS;
}

enum step step_in_generated(struct unwinding *unwinding, struct frame *frame,
			    struct unwind_state *state)
{
	struct unwind_state by_bp = *state;
	struct unwinding trial = *unwinding;
	struct frame caller = *frame;
	bool is_native;

	if (step_by_rule(unwinding, frame_infer(unwinding, frame, state->copy), frame, state))
		return STEP_CALLER;
	if (!step_by_rule(&trial, frame->rule, &caller, &by_bp)) {
		if (search_stack(unwinding, frame, state) == STEP_CALLER)
			return STEP_CALLER;
		state->read_outside |= by_bp.read_outside;
		unwinding->met_unknown_code |= trial.met_unknown_code;
		return STEP_CUT;
	}
	/* A file cannot call generated code directly, so then the frame pointer is some caller's. */
	is_native = caller.file && !frame_is(&caller, FRAME_ASSUMED) && !is_runtimes_stub(&caller);
	if ((is_native && caller.rule->call == HRS_DIRECT_CALL) ||
	    (frame->is_exact && may_lack_frame(unwinding, state, is_native)))
		return search_stack(unwinding, frame, state);
	*frame = caller;
	*state = by_bp;
	return STEP_CALLER;
}
