/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/python/objects.h"
#include "runtimes/tasks.h"

/* Where asyncio keeps its tasks: in a weak set, or from 3.14 on in a list for each thread. */
struct task_lists {
	struct heap *heap;
	u64 runtime; /* _PyRuntime */
	u64 interpreter; /* the main one, or 0 until it is there */
	u32 calls;

	u64 set, modules_seen; /* the set, or a hash of sys.modules as it was without one */
	ARRAY(u64) table, table_before;

	/* From the section .AsyncioDebug; zeroes until that has been found. */
	u32 task_node, interpreter_head, thread_head;
	u64 newest_thread;
	struct task_list heads;
	struct map lists; /* by the address of the head */
};

void task_lists_deinit(struct task_lists *lists);
/* Replaces the list if it has changed, and says so. */
bool task_lists_update(struct task_lists *lists, struct task_list *tasks);
