/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <hrsampler/x86/code.h>

#include "unwind/rule.h"
#include "unwind/x86/disassembler.h"

/*
 * Works out a rule by following the instructions from an offset to a return, and noting what they
 * do to the stack on the way. NULL if no return can be reached.
 */
struct frame_rule *scan_to_return(struct machine_code code, u64 offset, bool follows_call);

/* The rule at a call, by the way there from its function's start; or NULL. */
struct frame_rule *scan_between(const struct binary *binary, u64 start, u64 return_offset);
/* The same in 64-bit code, where the start has to be looked for. */
struct frame_rule *scan_from_start(const struct binary *binary, u64 return_offset);

/* False only if the function at an offset is sure to make no indirect jump. */
bool scan_may_jump_anywhere(const struct binary *binary, u64 offset);

/* The kind of call that ends at the offset. */
enum hrs_call scan_call_before(const struct binary *binary, u64 offset);
