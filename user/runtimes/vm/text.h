/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/vm/vm.h"

/* A name in the making, as UTF-16. What does not fit is cut. All zeroes is an empty one. */
struct wide_text {
	u32 length;
	u16 units[(VM_NAME_BYTES - 1) / 3];
};

/* Adds characters of a process's: Latin-1 if their width is 1, and UTF-16 if it is 2. */
bool wide_text_read(struct wide_text *text, struct vm_memory *memory, u64 address, u64 length,
		    u32 width);
const char *wide_text_to_utf8(const struct wide_text *text, char utf8[VM_NAME_BYTES]);
