/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/perf/timeline.h"

/* What /proc has to tell where records do not: at the start, after a loss, and of threads without events. */

/* Adds a thread that no fork has told of. Returns NULL if it is gone. The pid may be 0. */
struct perf_thread *census_add(struct timeline *timeline, u32 pid, u32 tid, u64 time_ns);
/* Adds the targets' threads that are unknown. With left_out, those have no events. */
void census_take(struct timeline *timeline, u64 time_ns, bool left_out);
/* The processes that are known to be targets. The caller frees the list. */
struct pid_list census_processes(const struct timeline *timeline);

/* Ends its run or its wait, and forgets it. */
void census_remove(struct timeline *timeline, struct perf_thread *thread, u64 time_ns);
void census_remove_all(struct timeline *timeline, u64 time_ns);
/* Accounts for the time in which switches went unseen, and finds each thread's state again. */
void census_recover(struct timeline *timeline, u64 now_ns);
/* What the kernel has counted beyond our own clocks becomes the time of an unknown thread. */
void census_compare_totals(struct timeline *timeline, u64 now_ns, bool is_last);
/* At a horizon: accounts for every thread's time up to then. */
void census_review(struct timeline *timeline, u64 now_ns, bool looks_for_threads);
