/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"
#include "process/mapping.h"

/* What /proc says of processes. Any of them may be gone by the time it is asked about. */

struct task_status {
	char name[64];
	u32 pid, parent, threads;
};

/* Takes a thread's id as well as a process's. */
bool procfs_status(u32 id, struct task_status *status);

struct pid_list {
	u32 *items;
	size_t count, capacity;
};

void procfs_list_processes(struct pid_list *pids);
void procfs_list_threads(u32 pid, struct pid_list *tids);
/* Appends every descendant of those listed. */
void procfs_add_descendants(struct pid_list *pids);

/* Whether exactly this range is still a mapping of a file. It is far cheaper than the whole list. */
bool procfs_maps_file_at(u32 pid, u64 start, u64 end);
/* Whether it has a handler for the signal, or blocks it as one does for signalfd. */
bool procfs_expects_signal(u32 pid, int number);

/* Reports each executable mapping, with time 0. False if a process is there but can't be read. */
bool procfs_read_mappings(u32 pid,
			  void (*found)(void *context, const struct mapping_report *report),
			  void *context);
/* The same with data too, by rising address. */
bool procfs_read_all_mappings(u32 pid,
			      void (*found)(void *context, const struct mapping_report *report),
			      void *context);
