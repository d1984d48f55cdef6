/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <sys/types.h>

#include "base/types.h"

/* What /proc says of one thread. Each call returns false if it is gone, or is not ours to see. */

struct thread_stat {
	char comm[16];
	char state; /* as ps shows it */
	u32 cpu; /* on which it ran last */
	u32 parent;
	u64 birth; /* in ticks since the boot */
	u64 reaped_ns; /* the CPU time of the children that its process has waited for */
	bool is_kernel, is_exiting;
	bool is_only_forked; /* it has run no exec(), as no thread but the first has */
};

bool thread_read_stat(u32 tid, struct thread_stat *stat);

/* The scheduler's totals. A thread that is running has them as of the latest tick. */
struct thread_totals {
	u64 running_ns, runs;
};

bool thread_read_totals(u32 tid, struct thread_totals *totals);

/* Its id in its own PID namespace, or 0. */
u32 thread_inner_id(u32 tid);

/* Reads the start of one of its files as a string. */
bool thread_read_file(u32 tid, const char *name, char *text, size_t size);
