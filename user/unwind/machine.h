/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <hrsampler/device.h>

#include "base/types.h"

/* x86-64's DWARF numbers. */
enum dwarf_register {
	DWARF_AX = 0,
	DWARF_BX = 3,
	DWARF_BP = 6,
	DWARF_SP = 7,
	DWARF_R12 = 12,
	DWARF_R15 = 15,
	DWARF_PC = 16,
};

/* What differs between 64-bit and 32-bit programs. */
struct abi {
	u8 word, sp, bp, pc;
	u32 callee_saved; /* a bit for each register */
};

extern const struct abi abi_x86_64, abi_i386;

#define MAX_STACK_RUNS 80

/* A thread's registers in one frame, and the bytes that were copied from its stack. */
struct machine {
	const struct abi *abi;
	u64 registers[HRS_NR_REGISTERS]; /* by the ABI's own DWARF numbers */
	u32 known; /* a bit for each */
	const struct hrs_stack_bytes *runs[MAX_STACK_RUNS];
	u32 nr_runs;
	bool read_outside; /* something was asked for that the copy does not hold */
};

void machine_init(struct machine *machine, const struct hrs_registers *registers, bool is_32_bit);
void machine_add_run(struct machine *machine, const struct hrs_stack_bytes *run);

bool machine_read(struct machine *machine, u64 address, u64 *word);

static inline bool machine_get(const struct machine *machine, u64 number, u64 *value)
{
	if (number >= HRS_NR_REGISTERS || !(machine->known >> number & 1))
		return false;
	*value = machine->registers[number];
	return true;
}
