/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/error.h"
#include "recording/types.h"

/* Reads the machine code of one DSO, from a file on this machine. */
struct disassembler;

struct instruction {
	u64 offset, address; /* in the file, and as it was linked */
	u32 size;
	char text[200];
};

/* Fails unless the file has the DSO's build id. */
struct disassembler *disassembler_open(const struct dso *dso, const char *path, struct error *err);
void disassembler_close(struct disassembler *disassembler);

/* Goes to the start of the function that holds an offset. Returns false if that is not known. */
bool disassembler_seek(struct disassembler *disassembler, u64 offset);
/* False at the end of that function. */
bool disassembler_next(struct disassembler *disassembler, struct instruction *instruction);
