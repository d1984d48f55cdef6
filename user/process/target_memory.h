/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/*
 * Small reads of a target's memory. One can block for good, on the lock of its address space or on
 * a page of a hung mount, and then these give up.
 */

struct task_ids {
	u32 pid, tid;
};

bool target_read_memory(struct task_ids task, u64 address, void *to, size_t size);
/* Returns how many bytes there are, with a zero after each word. */
size_t target_read_command_line(u32 pid, char *to, size_t size);
