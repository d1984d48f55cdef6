/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/perf/rings.h"

struct tracepoint {
	u64 id; /* 0 if it cannot be had */
	u32 offset; /* of the one field that is used */
	int *fds; /* by CPU and plus 1, where it has no ring of its own */
};

/*
 * sched_waking tells a wait's blocked part from its runnable one, and the waker. The other two tell
 * a softirq that delivers the current thread's packet from one that only borrows that thread.
 */
struct wakeups {
	struct tracepoint waking, packet, softirq;
	struct cpu_softirq *softirqs;
	u32 nr_cpus;
};

struct wakeup {
	u32 tid, waker_pid, waker_tid;
	u32 flags; /* WAIT_WOKEN_BY_* */
};

/* Adds a ring for each CPU. It takes root, outside any PID namespace. */
bool wakeups_open(struct wakeups *wakeups, struct cpu_rings *rings);
void wakeups_close(struct wakeups *wakeups);
/* Takes every record of those rings. False for one that is no wake-up. */
bool wakeups_parse(struct wakeups *wakeups, u32 cpu, const struct perf_event_header *record,
		   struct wakeup *wakeup);
