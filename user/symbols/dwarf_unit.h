/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <elfutils/libdw.h>

#include "base/map.h"
#include "symbols/ranges.h"

/*
 * Finds the entries of a compilation unit, for which libdw would walk the whole unit each time.
 * Most of a unit is declarations and functions that never run, so parts are indexed as needed.
 * All zeroes but for the root at first.
 */
struct dwarf_unit {
	Dwarf_Die root;
	struct scope_index *outline, *whole;
	struct map bodies; /* by their function's entry */
	struct map children; /* by their parent's entry */
	u64 memory;
};

void dwarf_unit_deinit(struct dwarf_unit *unit);

/* The inlined calls at an address, innermost first, and last their function. Returns how many. */
size_t dwarf_unit_calls_at(struct dwarf_unit *unit, u64 address, Dwarf_Die *calls, size_t room);

/* Moves an entry of this unit to the namespace, type or function around it; false at the top. */
bool dwarf_unit_go_out(struct dwarf_unit *unit, Dwarf_Die *entry);

/* Adds an entry's ranges, but for those of code that the linker threw away. */
void dwarf_add_ranges(Dwarf_Die *entry, u32 value, struct ranges *ranges);
