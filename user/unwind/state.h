/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "unwind/x86/registers.h"

#define MAX_STACK_RUNS 80

/* The registers and stack bytes of a sample. Pages that were absent lie between the runs. */
struct stack_copy {
	const u64 *registers;
	u32 unknown_registers; /* a bit for each, by the ABI's own numbers */
	bool is_32_bit;
	u32 nr_runs;
	struct stack_run {
		u64 address;
		u64 size; /* at least one 64-bit word */
		const u8 *bytes;
	} runs[MAX_STACK_RUNS];
};

/* A thread's registers in one frame of a copied stack. */
struct unwind_state {
	const struct abi *abi;
	u64 registers[NR_REGISTERS]; /* by the ABI's own DWARF numbers */
	u32 known; /* a bit for each */
	const struct stack_copy *copy;
	bool read_outside; /* something was asked for that the copy does not hold */
};

void unwind_state_init(struct unwind_state *state, const struct stack_copy *copy);

bool unwind_state_read(struct unwind_state *state, u64 address, u64 *word);

static inline bool unwind_state_get(const struct unwind_state *state, u64 number, u64 *value)
{
	if (number >= NR_REGISTERS || !(state->known >> number & 1))
		return false;
	*value = state->registers[number];
	return true;
}
