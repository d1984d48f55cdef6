/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/python/objects.h"

/*
 * A forked process has copies of its parent's tasks, which it will never run. Its own are those of
 * the event loops that have been seen to run in it.
 */
struct loops {
	struct heap *heap;
	u32 in_thread; /* where a thread's state has its running loop; 0 if in its dictionary */
	struct map seen;
	bool are_fresh; /* clear it to have the threads looked at again */
};

/* The PID is as the process sees it. */
bool loop_has_run(struct loops *loops, u64 interpreter, u32 pid, u64 loop);
