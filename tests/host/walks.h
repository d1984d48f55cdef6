/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/runtimes.h"

/*
 * Runs the module's walks of interpreter stacks on the host. Their input is a snapshot: this head,
 * and then the words of a real interpreter that a walk has read. Any other address is absent.
 */
struct snapshot_head {
	struct hrs_description description;
	u64 thread_pointer;
};

struct snapshot_word {
	u64 address, value;
};

#define WALK_LIMIT ((UINT64_C(1) << 47) - 4096 - sizeof(u64))

/*
 * Starts an interpreter, whose thread "parked" blocks under outer() and inner(),
 * and takes a snapshot, for the caller to free. The interpreter's file is added to the runtimes.
 */
u8 *walks_snapshot(const char *program, struct runtimes *runtimes, size_t *size);

/*
 * Returns the interpreter stack, valid until the next call, or NULL for a description that the
 * module would refuse. It aborts if the walk reads the kernel's memory, reads without bound, or
 * outgrows its room. The first walk of a seed defines the codes, and a second finds them defined.
 */
const struct hrs_interp_stack *walks_run(const u8 *snapshot, size_t size, u32 max_depth, u32 room,
					 u64 seed);
/*
 * The same with the shortest slices there can be. If it needs more of them it is abandoned, and
 * gives NULL; it aborts if the walk still writes after that. It leaves the codes undefined.
 */
const struct hrs_interp_stack *walks_run_in_slices(const u8 *snapshot, size_t size, u32 count,
						   u64 seed);
