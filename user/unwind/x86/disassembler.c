// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/x86/disassembler.h"

#include <pthread.h>

#include "unwind/x86/lengths.h"

#define VEX_2 0xc5
#define VEX_3 0xc4
#define EVEX 0x62

/* Capstone 4 sets up tables at its first use, without a lock. */
static void warm_up(void)
{
	cs_insn *instruction;
	csh handle;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle))
		return;
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	if (cs_disasm(handle, (const u8[]){ 0x90 }, 1, 0, 1, &instruction))
		cs_free(instruction, 1);
	cs_close(&handle);
}

void disassembler_init(struct disassembler *reader, struct machine_code code)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	bool is_32_bit = code.binary && code.binary->is_32_bit;

	pthread_once(&once, warm_up);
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
	is_vector = reader->word == 8 && left >= INSTRUCTION_REACH &&
		    (*bytes == VEX_2 || *bytes == VEX_3 || *bytes == EVEX);
	if (!(is_vector && *bytes == EVEX) &&
	    cs_disasm_iter(reader->handle, &bytes, &left, offset, reader->instruction))
		return true;
	/* Capstone 4 lacks many vector instructions. They leave the stack alone, so a length will do. */
	length = is_vector ? outline_of(bytes).length : 0;
	if (!length)
		return false;
	bytes = nop;
	*offset += length;
	return cs_disasm_iter(reader->handle, &bytes, &(size_t){ 1 }, &(u64){ 0 },
			      reader->instruction);
}
