/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "unwind/step.h"
#include "unwind/unwinder.h"

/* A process may have a runtime that knows its own frames better than any rule does. */
struct own_unwinder {
	/*
	 * False if the frame is not its own. Otherwise it adds that and its callers to the stack, and
	 * sets the step. After STEP_CALLER, the frame and the state are those of a native caller.
	 */
	bool (*take)(struct own_unwinder *unwinder, struct unwinding *unwinding,
		     struct frame *frame, struct unwind_state *state, struct unwound *stack,
		     enum step *step);
	const char
		*jit_hint; /* why generated code lacks names, if the runtime gives them; or NULL */
};
