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

/* What is known of a program's code that has no rules. */
enum bare_code {
	BARE_UNKNOWN,
	BARE_FRAME_POINTERS,
	BARE_VM, /* the same; but a leaf in it is for the tool's reader of that VM, and is not judged */
};

/*
 * The stack of a stopped thread, by no code of ours, and as far as it is known without a guess. The
 * thread may run on a little. Returns the signal that has stopped it again, or 0.
 */
int witness_stack(pid_t tid, enum bare_code bare, struct stack *stack);
