// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/x86/registers.h"

#include <string.h>

const struct abi abi_x86_64 = {
	.word = 8,
	.sp = DWARF_SP,
	.bp = DWARF_BP,
	.pc = DWARF_PC,
	.callee_saved = 1 << DWARF_BX | 1 << DWARF_BP | 0xf << DWARF_R12,
};

/* eax, ecx, edx, ebx, esp, ebp, esi, edi, eip */
const struct abi abi_i386 = {
	.word = 4,
	.sp = 4,
	.bp = 5,
	.pc = 8,
	.callee_saved = 1 << 3 | 7 << 5,
};

/* x86-64's number for each of i386's. */
static const u8 i386_order[] = { DWARF_AX, 2, 1, DWARF_BX, DWARF_SP, DWARF_BP, 4, 5, DWARF_PC };

u8 abi_number(const struct abi *abi, u8 number)
{
	for (size_t i = 0; abi == &abi_i386 && i < ARRAY_SIZE(i386_order); i++) {
		if (i386_order[i] == number)
			return i;
	}
	return number;
}

const struct abi *registers_load(u64 registers[NR_REGISTERS], const u64 sampled[NR_REGISTERS],
				 bool is_32_bit)
{
	memcpy(registers, sampled, NR_REGISTERS * sizeof(*registers));
	for (size_t i = 0; is_32_bit && i < ARRAY_SIZE(i386_order); i++)
		registers[i] = (u32)sampled[i386_order[i]];
	return is_32_bit ? &abi_i386 : &abi_x86_64;
}
