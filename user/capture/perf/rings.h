/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/error.h"
#include "capture/perf_rings.h"

enum ring_kind {
	RING_SCHEDULE, /* switches, forks and exits; small records that must not be crowded out */
	RING_STACKS,
	RING_WAKEUPS,
};

/* Each CPU's rings. They belong to events of the recorder's own, so they outlast any target. */
struct cpu_rings {
	struct perf_rings all;
	int epoll_fd;
	size_t stacks_size;
	u32 copy_bytes; /* of a stack, so that a ring holds several */
	ARRAY(struct cpu_ring_pair {
		struct perf_ring *schedule; /* NULL for a CPU that was never online */
		struct perf_ring *stacks; /* NULL too for one that -C leaves out */
		bool is_online;
	})
	by_cpu;
};

/* chosen has a bit for each CPU, or is NULL for all. The rings are as large as locked memory allows. */
int cpu_rings_open(struct cpu_rings *rings, const u64 *chosen, bool with_switches,
		   struct error *err);
/* Returns whether a CPU has come online since the last call. */
bool cpu_rings_update(struct cpu_rings *rings, const u64 *chosen);
void cpu_rings_close(struct cpu_rings *rings);
