/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/perf/timeline.h"
#include "capture/perf/wakeups.h"
#include "capture/watcher.h"

/* Applies the rings' records to the timeline, in order of time. */
struct record_reader {
	struct timeline *timeline;
	struct wakeups wakeups;
	struct watcher *watcher; /* if it has to be fed; else NULL */
	u64 softirq_start, softirq_end; /* the kernel's code that runs them, if idle CPUs count */
	u32 asked_period_ns;
	u64 last_ns; /* of the latest record about a target */
	const struct perf_ring *last_ring;
};

/* Afterwards, the state of every thread is known as of that time. */
void records_read(struct record_reader *reader, u64 until_ns);
