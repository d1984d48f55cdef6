/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/perf/timeline.h"

/* The clock's samples. One of an interpreter is held until its frames have been read. */

void running_take_sample(struct timeline *timeline, struct perf_thread *thread,
			 const struct perf_sample *sample, struct clock_info clock, u64 time_ns);

/* Reads the frames for its held samples. */
void running_read(struct timeline *timeline, struct perf_thread *thread);
/*
 * The thread had not blocked by then, so a read that had ended is of the same run, and its samples
 * go. If the run ends there, the others go too, without frames.
 */
void running_release(struct timeline *timeline, struct perf_thread *thread, u64 time_ns,
		     bool run_ends);
