/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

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

#define NR_REGISTERS 17

/* What differs between 64-bit and 32-bit programs. */
struct abi {
	u8 word, sp, bp, pc;
	u32 callee_saved; /* a bit for each register */
};

extern const struct abi abi_x86_64, abi_i386;

/* The ABI's own number for a register that has this one in x86-64. */
u8 abi_number(const struct abi *abi, u8 number);

/* Puts a sample's registers, which have x86-64's numbers, in the order of the program's own ABI. */
const struct abi *registers_load(u64 registers[NR_REGISTERS], const u64 sampled[NR_REGISTERS],
				 bool is_32_bit);
