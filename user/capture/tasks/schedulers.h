/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <pthread.h>

#include "capture/source.h"
#include "capture/tasks/roster.h"

/* A process that runs tasks of its own. */
struct scheduler {
	u32 pid;
	struct task_reader *reader;
	u64 mapping_key; /* of the file that holds its runtime, and where */
	struct roster roster;
	size_t first_task, nr_tasks; /* in the latest scan */
};

/* Those among the targets. One thread uses it, but for the calls marked "any thread". */
struct schedulers {
	const struct source_targets *targets;
	struct binaries *binaries;
	struct runtimes *runtimes;
	u32 max_depth;
	struct map by_pid;
	struct map members; /* of a cgroup, by TID */
	u64 next_listing_ns;

	pthread_mutex_t lock; /* for all that follows */
	struct map suspects; /* by PID: its news, and in the upper half any parent */
	struct map said; /* hashes of warnings */
	ARRAY(char *) warnings;
};

void schedulers_deinit(struct schedulers *schedulers);

/* Any thread. Takes what a struct process_hook is told. */
void schedulers_suspect(struct schedulers *schedulers, u32 pid, enum process_news news, u32 parent);
/* Looks at the suspects, and lets go of processes that are gone or cannot be read. */
void schedulers_update(struct schedulers *schedulers);
/* Any thread. The next warning, for the caller to free; or NULL. */
char *schedulers_take_warning(struct schedulers *schedulers);
