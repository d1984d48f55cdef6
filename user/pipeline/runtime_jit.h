/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "pipeline/interpreted.h"
#include "pipeline/user_stack.h"

/*
 * An interpreter's JIT compiler leaves no unwind rules, and may keep no frame pointer. But it is known
 * what calls that code, and its frames stand for nothing that the interpreted frames do not show.
 */

/*
 * Takes a stack that was unwound from a copy on past such code, if it ends there. Where the code has
 * taken over the loop's own frame, it puts the loop back as its caller.
 */
void runtime_jit_mend(struct copy_unwinder *copies, const struct raw_sample *raw,
		      const struct runtime_frames *frames, struct address_space *space,
		      struct user_stack *user);
