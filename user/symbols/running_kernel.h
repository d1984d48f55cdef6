/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "symbols/kallsyms.h"
#include "symbols/kernel_code.h"

/* The kernel's symbols and its loadable code, read as they are needed. All zeroes is a valid start. */
struct running_kernel {
	bool kallsyms_tried, is_asked;
	struct kallsyms *kallsyms;
	struct kernel_code code;
};

void running_kernel_free(struct running_kernel *kernel);

/* NULL if their addresses are hidden. */
struct kallsyms *running_kernel_symbols(struct running_kernel *kernel);
/* For a source that can have single addresses named. It takes the descriptor over. */
void running_kernel_ask_by(struct running_kernel *kernel, struct kernel_asker asker);
/* Reads now what a later lookup would have to wait for. */
void running_kernel_read_ahead(struct running_kernel *kernel);
