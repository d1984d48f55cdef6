/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/arena.h"

struct kernel_symbol {
	u64 address;
	const char *name; /* without a clone's suffix; it lasts as long as whatever found it */
	const char *owner; /* a module's name, "bpf", or "" for the kernel itself */
};

#define KERNEL_ANSWER_SIZE 1024

/* Has the kernel print one address, as "NAME+OFFSET/SIZE [MODULE]". */
struct kernel_asker {
	bool (*ask)(int fd, u64 address, char answer[KERNEL_ANSWER_SIZE]);
	int fd;
};

/* The functions that the kernel has been asked for one by one, which is far cheaper than its list. */
struct kernel_functions {
	struct kernel_asker asker; /* it owns the descriptor */
	void *tree;
	struct arena arena;
};

void kernel_functions_free(struct kernel_functions *functions);

/*
 * An answer is remembered for the epoch that it was asked for, which tells apart the modules that
 * have had one address. So a function that was asked for in time outlasts its module.
 */
bool kernel_functions_find(struct kernel_functions *functions, u64 address, u64 epoch,
			   struct kernel_symbol *symbol);
