// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/go/layout.h"
#include "unwind/x86/disassembler.h"

size_t go_data_uses(const struct binary *binary, struct extent function, u64 *uses, size_t room)
{
	struct disassembler reader;
	size_t count = 0;
	u64 start;

	if (!binary_offset_of(binary, function.start, &start))
		return 0;
	disassembler_init(&reader, code_of(binary));
	for (u64 at = start; count < room && at - start < function.end - function.start &&
			     disassemble(&reader, &at);) {
		for (u8 i = 0; i < reader.instruction->detail->x86.op_count && count < room; i++) {
			const cs_x86_op *operand = &reader.operands[i];

			if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
				uses[count++] = function.start + (at - start) + operand->mem.disp;
		}
	}
	disassembler_deinit(&reader);
	return count;
}
