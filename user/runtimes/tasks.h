/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/arena.h"
#include "process/memory.h"
#include "runtimes/runtimes.h"

/*
 * A task is what a program's own scheduler runs: a goroutine, an asyncio task. It is parked while it
 * is on no thread. A reader finds the tasks of one process, and knows each by an address.
 */

enum task_outcome {
	TASK_ABSENT, /* it has ended, or is one of the runtime's own at rest */
	TASK_ON_THREAD,
	TASK_PARKED,
	TASK_TORN, /* it changed while it was read, or makes no sense */
};

struct task_frame {
	const char *name, *file;
	s32 first_line;
	u32 line;
};

/* Its strings and arrays are in the arena that read() was given. */
struct parked_task {
	u64 address;
	u32 pid;
	u32 stands_for; /* how many tasks, where only some are read */
	bool has_woken; /* by the next scan */

	/* A reader sets the rest, which starts as zeroes. */
	u8 outcome; /* enum task_outcome */
	u8 state; /* enum state */
	u32 stamp; /* as a glance gives it */
	const char *noun; /* "goroutine" */
	u64 id; /* 0 if it has none */
	const char *name; /* NULL if it has none */
	const char *family; /* what it is counted under, where that is not its name */
	const char *labels; /* lines of KEY=VALUE, clean and sorted; or NULL */
	u64 creator; /* the return address of the call that made it, or 0 */

	/* It has a copy of a native stack, from sp up... */
	u64 pc, sp, bp;
	const u8 *stack;
	u32 stack_size;
	/* ...or frames with their names, the leaf first. */
	u32 nr_frames;
	const struct task_frame *frames;
	bool is_too_deep; /* for those */
};

/* What can be told of a task at little cost. */
struct task_glance {
	u32 stamp; /* it most likely changes when the task runs or ends */
	u32 kind; /* equal for tasks that seem to do the same */
};

struct task_list {
	u64 *items;
	size_t count, capacity;
};

#define MAX_TASKS (16U << 20) /* of one process */
#define TASKS_AT_ONCE 256 /* for glance() and read() */

struct task_reader {
	const struct task_runtime *ops;
	struct target_memory memory;
	u32 max_depth;
	bool lists_all; /* tasks on threads are wanted too, with a stack if it can be had */
	u32 forked_as; /* its PID as it sees it, if it began as a copy of its parent; or 0 */
	char *problem; /* a sentence on why it will find no tasks; or NULL */
	struct task_list list; /* none twice; some may have ended */
};

struct task_runtime {
	/* NULL unless the mapping holds this runtime. The binary is not used afterwards. */
	struct task_reader *(*open)(struct runtimes *runtimes, const struct mapping *mapping,
				    bool is_program);
	/* Brings the list up to date, and returns whether it has changed. */
	bool (*list)(struct task_reader *reader);
	void (*glance)(struct task_reader *reader, const u64 *addresses, size_t count,
		       bool wants_kinds, struct task_glance *glances);
	void (*read)(struct task_reader *reader, struct parked_task *tasks, size_t count,
		     struct arena *arena);
	/* Frees what the reader has beyond the members above; may be NULL. */
	void (*deinit)(struct task_reader *reader);
	/* Tells of the other files that the process maps, each perhaps many times; may be NULL. */
	void (*note_file)(struct task_reader *reader, struct binary *binary);
};

/* Asks each runtime. The first file that a process maps as code is its program. */
struct task_reader *task_reader_open(struct runtimes *runtimes, const struct mapping *mapping,
				     bool is_program);
void task_reader_close(struct task_reader *reader);

/* Reads any number, whose addresses are set, and tries again on those that were torn. */
void task_reader_read(struct task_reader *reader, struct parked_task *tasks, size_t count,
		      struct arena *arena);
