/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"
#include "capture/source.h"

/*
 * The kernel's own count of the targets' CPU time. It also holds what no event tells of: a process's
 * teardown, and threads that came and went without events or while their records were lost.
 */
struct cpu_totals {
	const struct source_targets *targets; /* NULL where the kernel has no such count */
	struct map by_pid;
	u64 departed_ns; /* of processes that no target has reaped */
	u64 start_ns;
};

void cpu_totals_start(struct cpu_totals *totals, const struct source_setup *setup);
/* Since the start, or less. The processes are those that are known to be targets. */
u64 cpu_totals_read(struct cpu_totals *totals, const struct pid_list *processes);
void cpu_totals_free(struct cpu_totals *totals);
