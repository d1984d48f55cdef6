/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/binary.h"
#include "runtimes/runtimes.h"

/*
 * Watches processes come, go and map code. A thread of its own opens each file as soon as it is
 * mapped, and keeps the news until the pipeline asks for it.
 */
struct watcher;

enum change_kind {
	CHANGE_MAPPING,
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_THREAD_EXIT,
	CHANGE_THREAD_NAME,
	CHANGE_KERNEL_CODE,
};

struct change {
	enum change_kind kind;
	u32 pid;
	u32 other; /* the parent of a fork, or the thread that exits or is named */
	u64 time_ns;
	struct mapping mapping; /* of kernel code, only the start and the end */
	char *name; /* of a thread, or of kernel code that came, for the taker to free */
};

struct changes {
	struct change *items;
	size_t count, capacity;
};

enum watch {
	WATCH_CHOSEN, /* those given to watcher_follow() */
	WATCH_DESCENDANTS, /* and what they start */
	WATCH_ALL,
};

/* Without perf's events it says so, and knows only what it is asked to read from /proc. */
struct watcher *watcher_start(struct binaries *binaries, struct runtimes *runtimes,
			      enum watch watch);
void watcher_destroy(struct watcher *watcher);

/* Reads a process's mappings from /proc, as holding since a time, and watches it from now on. */
void watcher_follow(struct watcher *watcher, u32 pid, u64 since_ns);
/* Watches a process that is about to exec, whose present mappings are of no interest. */
void watcher_expect(struct watcher *watcher, u32 pid);
void watcher_forget(struct watcher *watcher, u32 pid);
/* Changes since that time may have gone unseen on a CPU that came online. It never blocks. */
void watcher_note_new_cpu(struct watcher *watcher, u64 since_ns);

/* Replaces the list with all that has happened since the last call, up to now. */
void watcher_take(struct watcher *watcher, struct changes *changes);
u64 watcher_lost(struct watcher *watcher);
