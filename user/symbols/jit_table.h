/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/arena.h"
#include "base/map.h"

struct jit_code {
	u64 start, size;
	u64 from_ns;
	u64 sure_ns; /* a perf map tells only that it came between the two times; else 0 */
	const char *name; /* as the runtime wrote it */
};

/* A process's generated code over time: later code hides what it overlaps. All zeroes is empty. */
struct jit_table {
	struct map by_block; /* to a list of the code that touches it, newest first */
	struct jit_link *large;
	struct arena arena;
	u64 count;
	u64 sure_ns; /* for the code that is added next */
};

/* Copies the name. It ignores what is absurd, and all once it has taken too much memory. */
void jit_table_add(struct jit_table *table, u64 start, u64 size, u64 from_ns, const char *name,
		   size_t name_length);
void jit_table_free(struct jit_table *table);

struct jit_answer {
	const struct jit_code *code; /* NULL for none */
	u64 from_ns, until_ns; /* it holds for these times, until the table grows */
};

/*
 * Before an address's first code, that code is the answer: a runtime may tell of it late. There is
 * none for a time at which the address may or may not have changed hands yet.
 */
struct jit_answer jit_table_find(const struct jit_table *table, u64 address, u64 time_ns);
