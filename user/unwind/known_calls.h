/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "unwind/rule_cache.h"
#include "unwind/unwinder.h"

/*
 * Stacks share most of their return addresses, and nearly all of those have a plain rule. This is a
 * cache of both, from which a step costs a fraction of the general one, and gives the same.
 */
struct known_calls;

/* It is freed with free(). */
struct known_calls *known_calls_create(void);

/*
 * Adds the frame and its callers to the stack for as long as they are known and plain, and moves on.
 * The tag stands for the address space, and for whatever else decides which frames are plain.
 */
void known_calls_follow(struct known_calls *calls, u64 tag, struct frame *frame,
			struct unwind_state *state, struct unwound *stack);

/* For a frame that a step has given. It stays out of quick steps unless its rule alone decides. */
void known_calls_add(struct known_calls *calls, u64 tag, const struct frame *frame,
		     bool goes_by_rule);
