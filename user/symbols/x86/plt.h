/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <gelf.h>

#include "base/types.h"

/* The stubs through which x86 code calls into other files. They have no symbols. */
struct plt {
	Elf *elf;
	struct plt_section {
		const u8 *bytes;
		u64 address, size;
	} sections[4];
	u64 got; /* what 32-bit code keeps in %ebx */
};

void plt_init(struct plt *plt, Elf *elf);

/* Both are empty for the stubs that call the dynamic linker. */
struct plt_target {
	const char *symbol;
	u64 resolver; /* the address of the function that picks the target at run time */
};

/* False if the address is in no stub. */
bool plt_find(const struct plt *plt, u64 address, struct plt_target *target);

/* The words that a stub has pushed before the instruction at an address; -1 outside .plt. */
int plt_words_pushed(Elf *elf, u64 address);
