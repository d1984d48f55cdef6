/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/binary.h"
#include "unwind/rule.h"

/*
 * The rule for code that has no call frame information, where the code itself leaves no doubt;
 * otherwise FRAME_UNKNOWN. The offset is exact for a leaf, and 1 less than a return address for a
 * caller.
 */
struct frame_rule *gap_rule(const struct binary *binary, u64 entry_offset, u64 offset,
			    bool is_exact);

/* The rule for a signal trampoline that begins at a return address or holds an exact one, or NULL. */
struct frame_rule *trampoline_rule(const struct binary *binary, u64 offset, bool is_exact);

/* Whether it is where Go's clone system call returns, in the parent and in the new thread. */
bool follows_go_clone(const struct binary *binary, u64 offset);
