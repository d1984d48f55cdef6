/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <gelf.h>

#include "base/string_table.h"

struct symbol {
	u64 address;
	const char *name; /* in the ELF image that it came from */
	u32 size;
	u32 unit; /* of a local one: its source file's place in units, plus 1 */
	u8 binding;
	bool is_label; /* it gave no size, and reaches to the next symbol or its section's end */
	bool is_exported, is_old_version;
	u64 reach; /* set by sorting: no function up to this one ends beyond it */
};

/* The functions of one program, from any number of files. All zeroes is an empty one. */
struct symbol_table {
	ARRAY(struct symbol) symbols;
	struct string_table units;
	/* Lists of the symbols that share a stem, by position plus 1. Made when first needed. */
	struct map by_stem;
	ARRAY(u32) same_stem;
	bool sorted, linker_may_fold;
	bool is_complete; /* some file had a .symtab, and not just exports */
};

/* Both of a file's tables; false if one is damaged. The handle must outlive the table. */
bool symbol_table_add_elf(struct symbol_table *table, Elf *elf);
void symbol_table_add(struct symbol_table *table, struct symbol symbol);
void symbol_table_free(struct symbol_table *table);

/* The symbol that covers an address; of several, the one that a programmer wrote. Or NULL. */
const struct symbol *symbol_table_find(struct symbol_table *table, u64 address);

/*
 * Other functions that a linker or compiler has folded into one that was found, because their code
 * is the same, as opposed to its aliases. Each call gives the next after the previous, or NULL.
 */
const struct symbol *symbol_table_next_twin(const struct symbol_table *table,
					    const struct symbol *function,
					    const struct symbol *previous);

/* The home, as in struct location, of the function at an address if others have its name. Or NULL. */
const char *symbol_table_home(struct symbol_table *table, u64 address);

/*
 * These two compare names without a clone's suffix. By which multiple of the alignment the code was
 * moved, given an address in a function of that name. False unless just one such function fits.
 */
bool symbol_table_find_slide(const struct symbol_table *table, u64 address, const char *name,
			     u64 alignment, u64 *slide);
/* Whether a function of that name, among any aliases, covers the address. */
bool symbol_table_has(struct symbol_table *table, u64 address, const char *name);

/* Below 0 if the first of two names for one function is the better one to show. */
int symbol_compare_names(const char *first, const char *second);
