/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <hrsampler/x86/step.h>
#include <string.h>

#include "unwind/x86/registers.h"

#define MAX_STACK_RUNS 80

struct stack_run {
	u64 address;
	u64 size; /* at least one 64-bit word */
	const u8 *bytes;
};

/* The registers and stack bytes of a sample. Pages that were absent lie between the runs. */
struct stack_copy {
	const u64 *registers;
	u32 unknown_registers; /* a bit for each, by the ABI's own numbers */
	bool is_32_bit;
	u16 nr_runs;
	/* A source may leave these two as zeroes. */
	struct stack_run code; /* around the innermost frame that has no table */
	struct hrs_goroutine goroutine;
	struct stack_run runs[MAX_STACK_RUNS];
};

/* A holder of many copies keeps only so much of each. The first run may be read even if it is unused. */
static inline size_t stack_copy_size(const struct stack_copy *copy)
{
	return offsetof(struct stack_copy, runs) + (copy->nr_runs ?: 1) * sizeof(*copy->runs);
}

/* A thread's registers in one frame of a copied stack. */
struct unwind_state {
	const struct abi *abi;
	u64 registers[NR_REGISTERS]; /* by the ABI's own DWARF numbers */
	u32 known; /* a bit for each */
	const struct stack_copy *copy;
	u64 first_run_reach; /* at how many of its bytes a 64-bit program can read a word */
	struct hrs_goroutine goroutine;
	bool read_outside; /* something was asked for that the copy does not hold */
	u64 latest_outside; /* its address */
};

void unwind_state_init(struct unwind_state *state, const struct stack_copy *copy);

bool unwind_state_read(struct unwind_state *state, u64 address, u64 *word);

/* The same, for the hot path: nearly all reads are of 64 bits in the first run. */
static inline bool unwind_state_load(struct unwind_state *state, u64 address, u64 *word)
{
	const struct stack_run *run = state->copy->runs;

	if (unlikely(address - run->address >= state->first_run_reach))
		return unwind_state_read(state, address, word);
	memcpy(word, run->bytes + (address - run->address), sizeof(*word));
	return true;
}

static inline bool unwind_state_get(const struct unwind_state *state, u64 number, u64 *value)
{
	if (number >= NR_REGISTERS || !(state->known >> number & 1))
		return false;
	*value = state->registers[number];
	return true;
}
