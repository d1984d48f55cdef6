/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "symbols/function_bounds.h"
#include "unwind/rows.h"

/*
 * Reduces all of .eh_frame to rows in one pass. libdw can only be asked about one address at a
 * time, and runs a function's whole program for each.
 */
void eh_frame_to_rows(const struct binary *binary, Elf *elf, struct rows *table);
/* The same for one function that the bounds have found. Its last row has no end. */
void eh_frame_function_to_rows(const struct binary *binary, const struct function_bounds *bounds,
			       const struct range *found, struct rows *table);
