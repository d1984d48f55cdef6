/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/procfs.h"
#include "profile/profile.h"

/* A thread or a task, as it was at the end of a short recording. */
struct actor {
	u32 pid, tid;
	const char *name;
	const struct trace *trace; /* NULL for a thread of which there is no sample */
	u8 state; /* enum state */

	/* Only a task has these. Where it has an id, its name is that as text. */
	const char *noun;
	const char *creator; /* "" if it is unknown */
	u64 id;
};

/* By process, threads first. */
struct instant {
	ARRAY(struct actor) actors;
	size_t nr_without_stack; /* of the threads that are alive */
	struct string_table texts;
};

/* The profile must have kept its events. /proc tells of the processes' other threads. */
void instant_build(struct instant *instant, const struct profile *profile,
		   const struct pid_list *processes);
void instant_free(struct instant *instant);
