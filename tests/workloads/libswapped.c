// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Built twice, with the same layout but other names and frame sizes: with either one's unwind
 * rules, the other's stack would be misread.
 */
#include "workload.h"

#ifndef OUTER
#define OUTER outer_a
#define INNER inner_a
#define FRAME_BYTES 256
#endif

static FRAME int64_t INNER(int64_t ns)
{
	char space[FRAME_BYTES];

	__asm__ volatile("" : : "r"(space) : "memory");
	return burn(ns);
}

FRAME int64_t OUTER(int64_t ns)
{
	char space[2 * FRAME_BYTES];

	__asm__ volatile("" : : "r"(space) : "memory");
	return INNER(ns);
}
