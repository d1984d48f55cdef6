/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <linux/perf_event.h>

#include "capture/source.h"

/*
 * Watches processes come, go and map code. A thread of its own opens each file as soon as it is
 * mapped, and keeps the news until the pipeline asks for it.
 */
struct watcher;

/* Called for each new mapping as early as can be, on the watcher's thread too. */
struct mapping_hook {
	void (*call)(void *context, u32 pid, const struct mapping *mapping);
	void *context;
};

/*
 * Unless it is fed, it watches the whole machine. Where that is not allowed it says so, and knows only
 * what it is asked to read from /proc.
 */
struct watcher *watcher_start(struct binaries *binaries, const struct source_targets *targets,
			      struct mapping_hook hook, bool is_fed);
/* Takes the records of the targets' own events, in order of time. It never blocks. */
void watcher_feed(struct watcher *watcher, const struct perf_event_header *record, u64 time_ns);
void watcher_destroy(struct watcher *watcher);

/* Follows the targets' processes, and those of their descendants that are targets too. */
void watcher_follow_targets(struct watcher *watcher, const struct source_targets *targets);
/* Reads a process's mappings from /proc, as holding since a time, and watches it from now on. */
void watcher_follow(struct watcher *watcher, u32 pid, u64 since_ns);
void watcher_forget(struct watcher *watcher, u32 pid);
/* Changes since that time may have gone unseen on a CPU that came online. It never blocks. */
void watcher_note_new_cpu(struct watcher *watcher, u64 since_ns);

/* Replaces the list with all that has happened since the last call, up to now. */
void watcher_take(struct watcher *watcher, struct changes *changes);
u64 watcher_lost(struct watcher *watcher);
