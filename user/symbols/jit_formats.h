/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "recording/types.h"
#include "symbols/jit_table.h"

/*
 * Both parsers take the next bytes of a growing file, and return how many they are done with. That
 * may be more than they were given. The time is when the new code can first have been there, and
 * serves where the file gives none.
 */

size_t perf_map_parse(struct jit_table *table, const u8 *bytes, size_t size, u64 time_ns);

/* All zeroes at the start of a file. */
struct jitdump_state {
	bool past_header, has_times, is_damaged;
	u64 latest_ns; /* of its records */
};

u64 jitdump_parse(struct jitdump_state *state, struct jit_table *table, const u8 *bytes,
		  size_t size, u64 time_ns);

/*
 * Drops what a runtime puts around a function's name, such as its tier, so that its time adds up
 * under one name. The strings are the given one, or lie in the arena.
 */
struct location jit_location(const char *name, struct arena *arena);
