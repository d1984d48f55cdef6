/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <capstone/capstone.h>

#include "process/binary.h"

/* Machine code: a file's, or bytes that came with a sample. Places in it are offsets. */
struct machine_code {
	const u8 *bytes;
	u64 size;
	const struct binary *binary; /* or NULL */
};

static inline struct machine_code code_of(const struct binary *binary)
{
	return (struct machine_code){ binary->contents, binary->size, binary };
}

struct disassembler {
	struct machine_code code;
	u8 word;
	csh handle;
	cs_insn *instruction; /* the latest */
	const cs_x86_op *operands;
};

void disassembler_init(struct disassembler *reader, struct machine_code code);
void disassembler_deinit(struct disassembler *reader);

/* Decodes the instruction at an offset, and moves that on. */
bool disassemble(struct disassembler *reader, u64 *offset);
