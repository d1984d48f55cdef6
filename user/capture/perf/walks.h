/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/perf/interpreters.h"
#include "capture/perf/remote.h"
#include "capture/perf/stack.h"

/* Runs the module's walks of interpreter stacks from outside, on a thread that is not stopped. */
struct walks;

struct walks *walks_create(u32 max_depth);
void walks_destroy(struct walks *walks);

/* One thread's latest walk, and what makes its next one cheap. All zeroes at first. */
struct thread_walk {
	ARRAY(u64) section; /* a struct hrs_interp_stack, or empty */
	struct late_read late;
	u64 ended_ns; /* what it found holds only if the thread was not switched before then */

	struct remote memory;
	u64 process_key, thread_pointer;
	u32 inner_tid;
};

enum walk_kind {
	WALK_RUNNING,
	WALK_WAITING,
	WALK_TO_KEEP, /* waiting for long: it defines all of its codes, since readers forget them */
};

/* False if the process's memory may not be read. */
bool walks_read(struct walks *walks, struct thread_walk *walk, u32 pid, u32 tid,
		const struct interpreted_process *process, enum walk_kind kind);
/* The next read of a running thread also notes which of this stack's bytes are still there. */
void walks_watch_stack(struct walks *walks, struct thread_walk *walk,
		       const struct taken_stack *stack);
void thread_walk_free(struct thread_walk *walk);

static inline const struct hrs_interp_stack *thread_walk_section(const struct thread_walk *walk)
{
	return walk->section.count ? (const void *)walk->section.items : NULL;
}

/* For a sample whose thread had moved on before it could be read. */
struct hrs_interp_stack walks_unread(const struct interpreted_process *process);
/* The pipeline will get this, so the codes that it defines need not be defined again for a while. */
void walks_note_sent(struct walks *walks, const struct hrs_interp_stack *section, u64 time_ns);
