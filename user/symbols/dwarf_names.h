/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "symbols/demangle.h"
#include "symbols/dwarf_file.h"
#include "symbols/locations.h"

/* Inlined calls, files and lines from DWARF. A unit is indexed when it is first asked about. */
struct dwarf_names;

/* The shared file is dwz's, or NULL. All three must outlive it. */
struct dwarf_names *dwarf_names_create(struct dwarf_file *file, struct dwarf_file *shared,
				       struct demangler *demangler);
void dwarf_names_destroy(struct dwarf_names *names);

/*
 * Adds to an empty list. A name is NULL where DWARF has none, as for assembly. The strings last as
 * long as the names do.
 */
void dwarf_names_at(struct dwarf_names *names, u64 address, struct locations *found);

/* A rough figure for what the indexes have taken so far. */
u64 dwarf_names_memory(const struct dwarf_names *names);
bool dwarf_names_saw_damage(const struct dwarf_names *names);
