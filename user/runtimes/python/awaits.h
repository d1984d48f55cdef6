/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/python/objects.h"
#include "runtimes/tasks.h"

enum chain_outcome {
	CHAIN_TORN,
	CHAIN_ENDED, /* its first coroutine has returned */
	CHAIN_RUNNING,
	CHAIN_UNSTARTED,
	CHAIN_SUSPENDED,
};

/* A coroutine, what that awaits, and so on. */
struct chain {
	u64 first;
	enum chain_outcome outcome;
	const struct task_frame *frames; /* the innermost first */
	u32 nr_frames;
	bool is_too_deep;
};

/* Follows at most TASKS_AT_ONCE side by side. One whose first is 0 has ended. */
void awaits_follow(struct heap *heap, const struct runtime *runtime, struct chain *chains,
		   size_t count, u32 max_depth, struct arena *arena);
