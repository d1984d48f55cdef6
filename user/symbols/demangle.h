/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"

struct function_name {
	const char *name; /* without parameters, return type or hash */
	const char *full_name; /* NULL when it is the same */
	const char *home; /* as in struct location */
	u32 first_line;
};

/* Keeps the names that it has made. All zeroes is an empty one. */
struct demangler {
	struct map by_symbol;
};

/*
 * A symbol as a programmer would write it: C++, Rust and D are demangled, and a version or the suffix
 * of a compiler's clone (.cold, .part.0) is dropped. Results are remembered by the symbol's
 * address, so it must stay where it is.
 */
struct function_name demangle(struct demangler *demangler, const char *symbol);
void demangler_free(struct demangler *demangler);

bool symbol_is_mangled(const char *symbol);
/* The length of a symbol without those suffixes. */
size_t symbol_stem_length(const char *symbol);
