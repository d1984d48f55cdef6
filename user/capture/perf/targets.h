/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/source.h"

struct thread_ids {
	struct thread_id {
		u32 pid; /* 0 if the list did not tell */
		u32 tid;
	} * items;
	size_t count, capacity;
};

/* Whether each thread needs events of its own. The other targets have one set for each CPU. */
static inline bool targets_are_named(const struct source_targets *targets)
{
	return targets->processes.count;
}

/*
 * Replaces the list with the threads that are targets now. Named targets are those processes with
 * their descendants. Returns false for a cgroup that is not of version 2.
 */
bool targets_list_threads(const struct source_targets *targets, const struct pid_list *processes,
			  struct thread_ids *threads);
