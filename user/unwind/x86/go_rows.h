/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "unwind/rows.h"

/*
 * Rows from the frame sizes in Go's own table, which stripping leaves in. Frame pointers alone
 * would lose the caller of every leaf that has no frame.
 */
void go_to_rows(const struct binary *binary, Elf *elf, struct rows *rows);
