/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define MAX_DEPTH 2048

/* As in a sample, a caller is 1 less than its return address. */
struct stack {
	uint64_t frames[MAX_DEPTH];
	uint32_t depth;
	bool has_ended; /* at what its unwinder takes for the root */
};

/*
 * The stack of a stopped thread, by no code of ours, and as far as it is known without a guess. The
 * thread may run on a little. Returns the signal that has stopped it again, or 0.
 */
int witness_stack(pid_t tid, bool keeps_frame_pointers, struct stack *stack);
