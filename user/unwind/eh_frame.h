/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "unwind/rows.h"

/*
 * Reduces all of .eh_frame to rows in one pass. libdw can only be asked about one address at a
 * time, and runs a function's whole program for each.
 */
void eh_frame_to_rows(const struct binary *binary, Elf *elf, struct rows *table);
