/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "unwind/rule_cache.h"

/* A step turns a frame and its state into the caller's, and changes neither if there is none. */
enum step {
	STEP_CALLER,
	STEP_ROOT,
	STEP_CUT,
};

/* Whether a frame that a rule has given can be a real one. */
static inline bool frame_is_credible(const struct frame *frame)
{
	if (!frame->file || frame->is_exact)
		return frame->range;
	/* The kernel and runtimes put the last two on a stack by themselves. */
	return frame->rule->call || frame->rule->kind == FRAME_ROOT ||
	       frame->rule->kind == FRAME_SIGNAL;
}

/* By this rule alone, which may be NULL. */
bool step_by_rule(struct unwinding *unwinding, const struct frame_rule *rule, struct frame *frame,
		  struct unwind_state *state);

/* For any frame but one in generated code. */
enum step step_in_file(struct unwinding *unwinding, struct frame *frame,
		       struct unwind_state *state);
