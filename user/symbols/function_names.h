/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/string_table.h"
#include "symbols/demangle.h"
#include "symbols/function_bounds.h"
#include "symbols/x86/plt.h"
#include "symbols/symbol_table.h"

/* The function at an address, as far as symbols tell. All zeroes is one that knows none. */
struct function_names {
	struct symbol_table symbols;
	struct demangler demangler;
	struct plt plt;
	struct function_bounds bounds;
	struct string_table made;
	struct map folding_marks; /* by the address, for as many symbols as were marked */
	size_t symbols_marked;
	struct map closure_numbers;
	size_t symbols_numbered;
};

/* Adds what only the code itself shows. Call it after the program's symbols are added. */
void function_names_use_program(struct function_names *names, Elf *program, bool is_vdso);
void function_names_free(struct function_names *names);

/* The name is NULL where there is none. */
struct function_name function_names_at(struct function_names *names, u64 address);
/* For an address in Go code, whose symbols are not mangled and have dots of their own. */
struct function_name function_names_go(struct function_names *names, u64 address);
