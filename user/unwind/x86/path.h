/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"
#include "unwind/rule.h"
#include "unwind/x86/disassembler.h"

/* What instructions do to the registers and the stack, in terms of those where a path began. */

#define MAX_STORES 24

/* A symbol plus an offset. The first symbols are the registers, by x86-64's numbers. */
struct value {
	u32 symbol;
	s32 offset;
};

#define UNKNOWN_SYMBOL UINT32_MAX
#define UNKNOWN_VALUE ((struct value){ UNKNOWN_SYMBOL, 0 })

/* Each further symbol is the word at a place, or an aligned sp, whose place is unknown. */
struct symbols {
	struct value *items;
	size_t count, capacity;
};

struct path {
	u64 offset;
	struct value registers[DWARF_PC];
	struct {
		struct value place, value;
	} stores[MAX_STORES];
	u32 nr_stores;
	struct symbols *symbols; /* shared with the paths that branch off */
};

void path_begin(struct path *path, struct symbols *symbols, u64 offset);
/* For the latest instruction, which is no jump, call or return. False if track of it is lost. */
bool path_execute(struct path *path, const struct disassembler *reader);
bool path_push(struct path *path, struct value value, u8 word);

/* The rule for where the path began, if it now stands at its function's return; or NULL. */
struct frame_rule *path_rule_at_return(const struct path *path, const struct abi *abi);
/* The rule for where the path now stands, if it began at its function's start. */
struct frame_rule *path_rule_from_start(const struct path *path, const struct abi *abi);
