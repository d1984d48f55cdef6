/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "pipeline/user_stack.h"
#include "process/processes.h"
#include "runtimes/runtime.h"

/* What a thread has to do with the lock that its interpreter's threads take turns at. */
struct lock_use {
	const char *name; /* "[GIL]" or "[GVL]"; NULL if the language has no such lock */
	bool awaits, holds; /* never both */
};

/* Calls in interpreters, and whether each waits on a condition variable. All zeroes at first. */
struct condition_calls {
	struct map verdicts;
};

/*
 * Whether a thread awaits the lock is read off its native stack, so it is of the sample's instant with
 * either source. Whether it holds it is as old as the interpreted frames are.
 */
struct lock_use lock_use_of(struct condition_calls *calls, const struct runtime_instance *instance,
			    u8 flags, const struct raw_sample *raw, const struct user_stack *user,
			    struct address_space *space);
