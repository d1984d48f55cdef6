// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/user_stack.h"

/* A copy that ran out of bytes can vouch only for the frames that it reached. */
static void check_walk(struct account *account, const struct user_stack *walked,
		       const struct unwound *unwound)
{
	bool same_end = walked->depth == unwound->depth && walked->is_whole == unwound->is_whole;

	if (unwound->depth > walked->depth || (!same_end && !unwound->ran_out) ||
	    memcmp(walked->frames, unwound->frames, unwound->depth * sizeof(u64)) != 0)
		account->count[COUNT_CHECK_MISMATCHES]++;
	else if (!same_end)
		return;
	account->count[COUNT_CHECKED]++;
}

static enum counter reason_for_copy(enum raw_user_stack outcome)
{
	switch (outcome) {
	case RAW_USER_NO_RULE:
		return COUNT_COPY_NO_RULE;
	case RAW_USER_COMPLEX_RULE:
		return COUNT_COPY_COMPLEX_RULE;
	case RAW_USER_BAD_STACK:
		return COUNT_COPY_BAD_STACK;
	case RAW_USER_32_BIT:
		return COUNT_COPY_32_BIT;
	default:
		return COUNT_COPY_NO_TABLE;
	}
}

void user_stack_unwind(struct copy_unwinder *copies, const struct stack_copy *copy,
		       struct address_space *space, u64 time_ns, bool by_rules_alone,
		       struct unwound *stack)
{
	struct unwind_state state;

	*stack = (struct unwound){ copies->frames, copies->ranges, .max_depth = copies->max_depth,
				   .by_rules_alone = by_rules_alone,
				   .patches = copies->source_walks ? copies->patches : NULL };
	if (!copy)
		return;
	unwind_state_init(&state, copy);
	unwind(copies->unwinder, &state, space, time_ns, stack);
}

bool user_stack_finish(struct copy_unwinder *copies, const struct raw_sample *raw,
		       const struct unwound *unwound, struct user_stack *user)
{
	if (raw->user_stack <= RAW_USER_TOO_DEEP) {
		if (unwound->depth)
			check_walk(copies->account, user, unwound);
		return false;
	}
	user->path = unwound->depth ? COUNT_PATH_COPY : COUNT_PATH_DROPPED;
	user->reason = copies->source_walks ? reason_for_copy(raw->user_stack) : COUNT_COPY_ASKED;
	/* A walk that got beyond the end of the copy is the better of the two. */
	if (unwound->is_whole ||
	    (unwound->depth && (unwound->depth >= user->depth || !unwound->ran_out))) {
		user->frames = unwound->frames;
		user->depth = unwound->depth;
		user->is_whole = unwound->is_whole;
		user->cut = unwound->cut;
	}
	return true;
}

enum cut user_stack_why_cut(const struct user_stack *user, const struct raw_sample *raw, u16 flags)
{
	if (flags & SAMPLE_TOO_DEEP)
		return CUT_TOO_DEEP;
	if (!user->is_whole && user->cut)
		return user->cut;
	if (!user->is_whole)
		return user->path == COUNT_PATH_COPY ? CUT_END_OF_COPY : CUT_NO_COPY;
	if (raw->flags & RAW_KERNEL_CUT)
		return CUT_KERNEL;
	/* What else cuts a walk that reached the root is the check of its return addresses. */
	return raw->interpreted ? CUT_INTERPRETER : CUT_BAD_CALLER;
}
