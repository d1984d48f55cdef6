/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <gelf.h>

#include "symbols/locations.h"

/* The table that Go's runtime prints tracebacks from, which stripping leaves in. Go 1.18 and on. */
struct go_table;

/* NULL if the file has none. The handle must outlive it. Release it with free(). */
struct go_table *go_table_open(Elf *elf);

/* Adds to an empty list. The strings lie in the file. */
void go_table_at(const struct go_table *table, u64 address, struct locations *found);
