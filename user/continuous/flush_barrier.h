/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "continuous/run.h"

/*
 * A segment cannot be completed at the moment at which it ends. Waits that were going on then
 * must first have ended or have been read, and then all of its frames must have been named.
 */
struct flush_barrier {
	u64 until_ns;
	u64 mark, marked_ns; /* of the names; marked_ns is 0 until they are asked for */
};

/* Call it after each step of the run. */
bool flush_barrier_is_passed(struct flush_barrier *barrier, const struct run *run);
