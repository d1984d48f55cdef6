/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/cursor.h"
#include "unwind/state.h"
#include "unwind/rows.h"

/* Runs DWARF's call frame instructions, keeping track of only what a compact rule can say. */

enum cfa_form {
	CFA_REGISTER,
	CFA_PLT, /* sp + 8, and 8 more from the byte of each 16-byte stub that offset gives */
	CFA_UCONTEXT,
	CFA_SAVED, /* the word at sp + cfa_slot, plus the offset */
	CFA_LINKED, /* the word at that word, plus the offset */
	CFA_COMPLEX,
};

enum save_form {
	SAVE_UNCHANGED,
	SAVE_UNDEFINED,
	SAVE_AT_OFFSET,
	SAVE_COMPLEX,
};

struct saved {
	enum save_form form;
	s64 offset;
};

struct cfi_state {
	enum cfa_form cfa_form;
	u64 cfa_register;
	s64 cfa_offset, cfa_slot;
	struct saved bp, sp, pc;
};

/* A common information entry: what several functions' programs start from. */
struct cie {
	bool is_usable, is_signal, has_augmentation;
	u8 pointer_encoding;
	u64 code_factor;
	s64 data_factor;
	struct cfi_state initial;
};

bool cfi_run_initial(struct cie *cie, struct cursor program);
/* Appends the rows of the function that lies between two offsets in its file. */
void cfi_run(const struct cie *cie, struct cursor program, u64 start, u64 end, struct rows *table);
