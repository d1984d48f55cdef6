/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/perf/rings.h"

/* The tracepoint sched_waking, which tells a wait's blocked part from its runnable one, and the waker. */
struct wakeups {
	u64 id; /* 0 if it cannot be had */
	u32 tid_offset;
};

struct wakeup {
	u32 tid, waker_pid, waker_tid;
	bool is_by_interrupt;
};

/* Adds a ring for each CPU. It takes root, outside any PID namespace. */
bool wakeups_open(struct wakeups *wakeups, struct cpu_rings *rings);
bool wakeups_parse(const struct wakeups *wakeups, const struct perf_event_header *record,
		   struct wakeup *wakeup);
