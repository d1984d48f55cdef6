// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/x86/disassembler.h"

#include <hrsampler/x86/code.h>

#define VEX_2 0xc5
#define VEX_3 0xc4
#define EVEX 0x62
#define LONGEST_INSTRUCTION 15

void disassembler_init(struct disassembler *reader, struct machine_code code)
{
	bool is_32_bit = code.binary && code.binary->is_32_bit;

	*reader = (struct disassembler){ .code = code, .word = is_32_bit ? 4 : 8 };
	if (cs_open(CS_ARCH_X86, is_32_bit ? CS_MODE_32 : CS_MODE_64, &reader->handle))
		return;
	cs_option(reader->handle, CS_OPT_DETAIL, CS_OPT_ON);
	reader->instruction = cs_malloc(reader->handle);
	if (reader->instruction)
		reader->operands = reader->instruction->detail->x86.operands;
}

void disassembler_deinit(struct disassembler *reader)
{
	if (reader->instruction)
		cs_free(reader->instruction, 1);
	cs_close(&reader->handle);
}

/* Capstone 4 lacks many vector instructions. They leave the stack alone, so a length will do. */
static u32 vector_length(const u8 *bytes)
{
	u32 prefix = bytes[0] == VEX_2 ? 2 : bytes[0] == VEX_3 ? 3 : 4;
	u8 map = bytes[0] == VEX_2 ? 1 : bytes[1] & 7, opcode = bytes[prefix];
	bool has_immediate = map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
						       (opcode >= 0xc4 && opcode <= 0xc6)));

	/* An indirect call is also an opcode and a ModRM operand. */
	return prefix + hrs_indirect_call_length(bytes + prefix + 1, HRS_LONGEST_CALL) +
	       has_immediate;
}

bool disassemble(struct disassembler *reader, u64 *offset)
{
	const struct machine_code *code = &reader->code;
	const u8 *bytes, nop[] = { 0x90 };
	u64 address, length;
	bool is_vector;
	size_t left;

	if (!reader->instruction || *offset >= code->size ||
	    (code->binary && !binary_address_of(code->binary, *offset, &address)))
		return false;
	bytes = code->bytes + *offset;
	left = code->size - *offset;
	is_vector = reader->word == 8 && left >= LONGEST_INSTRUCTION &&
		    (*bytes == VEX_2 || *bytes == VEX_3 || *bytes == EVEX);
	if (!(is_vector && *bytes == EVEX) &&
	    cs_disasm_iter(reader->handle, &bytes, &left, offset, reader->instruction))
		return true;
	if (!is_vector)
		return false;
	length = vector_length(bytes);
	bytes = nop;
	*offset += length;
	return cs_disasm_iter(reader->handle, &bytes, &(size_t){ 1 }, &(u64){ 0 },
			      reader->instruction);
}
