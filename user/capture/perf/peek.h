/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/perf/stack.h"
#include "symbols/kallsyms.h"

/*
 * Reads a blocked thread from outside, which takes the right to trace it but does not disturb it.
 * The caller must find out afterwards that the thread did not run meanwhile.
 */

/* Sets the wait's system call and flags. False if the thread is not blocked, or cannot be read. */
bool peek_wait(u32 tid, struct raw_wait *wait, u64 *sp, u64 *pc);
/* The same, with its stacks. Of the registers, only sp and pc can be had. The symbols may be NULL. */
bool peek_stack(u32 tid, struct kallsyms *symbols, struct raw_wait *wait, struct kept_stack *stack);
