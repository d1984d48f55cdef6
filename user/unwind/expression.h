/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/state.h"

/* Evaluates a DWARF expression of call frame information, as libdw has decoded it. */
bool expression_evaluate(const Dwarf_Op *ops, size_t count, struct unwind_state *state, u64 cfa,
			 u64 *result);
