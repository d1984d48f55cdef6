/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <hrsampler/x86/step.h>

#include "base/array.h"
#include "process/binary.h"

/* The rules of a whole file in the module's compact form. */
struct rows {
	struct hrs_row *items;
	size_t count, capacity;
};

/* Roughly how many bytes must be read to build it; 0 if the file can have no table. */
size_t rows_source_size(struct binary *binary);

/* Whether they cover code that .eh_frame does not: Go's, or V8's built-in functions. */
bool rows_go_beyond_eh_frame(const struct binary *binary, Elf *elf);

/* False if the file yields no rules. The caller frees the rows either way. */
bool rows_build(struct binary *binary, struct rows *table);

/* For the builders. Offsets must not fall, and a row replaces one at the same offset. */
void rows_append(struct rows *table, u64 offset, struct hrs_rule rule);
