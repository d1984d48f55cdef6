/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "capture/source.h"

struct interpreted_process {
	struct runtime_instance instance;
	u64 since_ns;
};

/* Which processes run an interpreter. Any thread may use it. */
struct interpreted_processes {
	struct runtimes *runtimes;
	int wake_fd; /* an eventfd, written when the first is found */
	atomic_bool has_any, is_refused;
	pthread_mutex_t lock;
	struct map by_pid;
};

void interpreted_processes_init(struct interpreted_processes *processes, struct runtimes *runtimes,
				int wake_fd);
void interpreted_processes_deinit(struct interpreted_processes *processes);

/* The watcher's hook, which finds those that are named like one. */
void interpreted_processes_note_mapping(void *context, u32 pid, const struct mapping *mapping);
/* Finds those that are embedded. */
void interpreted_processes_note_stack(struct interpreted_processes *processes,
				      const struct feedback *feedback);
/* At a fork, a process takes its parent's. At an exec and at its end, the parent is 0. */
void interpreted_processes_renew(struct interpreted_processes *processes, u32 pid, u32 parent,
				 u64 time_ns);
/* Says once that its memory may not be read, and leaves it with its native frames. */
void interpreted_processes_refuse(struct interpreted_processes *processes, u32 pid,
				  const struct interpreted_process *process);

bool interpreted_processes_find(struct interpreted_processes *processes, u32 pid, u64 time_ns,
				struct interpreted_process *found);
