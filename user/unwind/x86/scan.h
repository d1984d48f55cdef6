/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/binary.h"
#include "unwind/rule.h"

/*
 * Works out a rule for 64-bit code by following its instructions from an offset to a return, and
 * noting what they do to the stack on the way. NULL if no return can be reached for certain.
 */
struct frame_rule *scan_to_return(const struct binary *binary, u64 offset, bool follows_call);

/* For a call in a function that never returns: follows the way there from the function's start. */
struct frame_rule *scan_from_start(const struct binary *binary, u64 return_offset);

/* Whether a call instruction ends at the offset. */
bool scan_follows_call(const struct binary *binary, u64 offset);
