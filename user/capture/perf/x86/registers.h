/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <asm/perf_regs.h>
#include <errno.h>

#include "unwind/x86/registers.h"

/* The general registers and the pc. A sample has them in the order of their bits. */
#define SAMPLED_REGISTERS (0x1ffULL | 0xffULL << PERF_REG_X86_R8)

static inline void registers_from_perf(u64 registers[NR_REGISTERS], const u64 sampled[NR_REGISTERS])
{
	static const u8 numbers[NR_REGISTERS] = { DWARF_AX, DWARF_BX, 2,	1,  4,	      5,
						  DWARF_BP, DWARF_SP, DWARF_PC, 8,  9,	      10,
						  11,	    12,	      13,	14, DWARF_R15 };

	for (int i = 0; i < NR_REGISTERS; i++)
		registers[numbers[i]] = sampled[i];
}

/* The kernel puts this in place of the call's number until it has a result. */
static inline bool registers_are_in_syscall(const u64 registers[NR_REGISTERS])
{
	return (s32)registers[DWARF_AX] == -ENOSYS;
}

static inline u64 registers_syscall_argument(const u64 registers[NR_REGISTERS], int index)
{
	static const u8 numbers[] = { 5, 4, 1, 10, 8 };

	return registers[numbers[index]];
}

/* Where glibc and musl keep a thread's id, from its thread pointer. */
#define THREAD_ID_OFFSETS   \
	{                   \
		0x2d0, 0x30 \
	}
