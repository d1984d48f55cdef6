/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/ranges.h"

/* A namespace, a type, a function or an inlined call. */
struct scope {
	void *entry; /* its place in .debug_info */
	u32 parent; /* a position plus 1; 0 at the top */
	u32 tag;
};

/* One pass over a compilation unit, since libdw would make that pass for every address. */
struct dwarf_unit {
	Dwarf_Die root;
	ARRAY(struct scope) scopes; /* in the file's order */
	struct ranges code; /* their values are positions of scopes */
};

struct dwarf_unit *dwarf_unit_create(Dwarf_Die *root);
void dwarf_unit_destroy(struct dwarf_unit *unit);

/* Each returns NULL when there is none. */
const struct scope *dwarf_unit_code_at(const struct dwarf_unit *unit, u64 address);
const struct scope *dwarf_unit_scope_of(const struct dwarf_unit *unit, const Dwarf_Die *entry);
const struct scope *dwarf_unit_parent(const struct dwarf_unit *unit, const struct scope *scope);

Dwarf_Die dwarf_unit_entry(const struct dwarf_unit *unit, const struct scope *scope);

/* Adds an entry's ranges, but for those of code that the linker threw away. */
void dwarf_add_ranges(Dwarf_Die *entry, u32 value, struct ranges *ranges);
