// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/machine.h"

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

void machine_init(struct machine *machine, const struct hrs_registers *registers, bool is_32_bit)
{
	static const u8 i386_order[] = { DWARF_AX, 2, 1, DWARF_BX, DWARF_SP,
					 DWARF_BP, 4, 5, DWARF_PC };

	machine->abi = is_32_bit ? &abi_i386 : &abi_x86_64;
	machine->known = (2U << machine->abi->pc) - 1;
	machine->nr_runs = 0;
	machine->read_outside = false;
	memcpy(machine->registers, registers->values, sizeof(machine->registers));
	for (size_t i = 0; is_32_bit && i < ARRAY_SIZE(i386_order); i++)
		machine->registers[i] = (u32)registers->values[i386_order[i]];
}

void machine_add_run(struct machine *machine, const struct hrs_stack_bytes *run)
{
	if (machine->nr_runs < MAX_STACK_RUNS && run->section.size >= sizeof(*run) + sizeof(u64))
		machine->runs[machine->nr_runs++] = run;
}

bool machine_read(struct machine *machine, u64 address, u64 *word)
{
	for (u32 i = 0; i < machine->nr_runs; i++) {
		const struct hrs_stack_bytes *run = machine->runs[i];
		u64 at = address - run->address;
		u32 half;

		if (at > run->section.size - sizeof(*run) - machine->abi->word)
			continue;
		if (machine->abi->word == sizeof(*word)) {
			memcpy(word, run->bytes + at, sizeof(*word));
		} else {
			memcpy(&half, run->bytes + at, sizeof(half));
			*word = half;
		}
		return true;
	}
	machine->read_outside = true;
	return false;
}
