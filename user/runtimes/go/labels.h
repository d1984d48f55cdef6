/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/arena.h"
#include "process/memory.h"

/*
 * Reads the set of pprof labels that a goroutine points at, as struct parked_task has them. Returns
 * false if it makes no sense.
 */
bool go_labels_read(struct target_memory *memory, u32 minor, u64 set, struct arena *arena,
		    const char **labels);
