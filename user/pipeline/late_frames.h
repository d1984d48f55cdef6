/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "pipeline/interpreted.h"
#include "pipeline/user_stack.h"

/*
 * Interpreted frames that were read after their sample's instant are a fair sample of a moment later,
 * but need not be those that called its native leaf. The interpreter's loop keeps its place in the
 * bytecode in a register, so the sample itself can vouch for them.
 */
struct late_frames {
	struct raw_sample sample;
	ARRAY(u64) section;
	struct map votes_for_registers; /* plus 1, by an address in a loop */
};

/*
 * Returns the sample as it may be merged, which is valid until the next call. Where it contradicts the
 * frames, it and the user stack end at the outermost call of the loop. Its interpreter stack may be
 * another, or none.
 */
const struct raw_sample *late_frames_fit(struct late_frames *late, struct copy_unwinder *copies,
					 const struct raw_sample *raw,
					 const struct runtime_frames *frames,
					 struct address_space *space, struct user_stack *user);
