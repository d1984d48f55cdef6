/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/source.h"
#include "capture/tasks/roster.h"

/* Reads the targets' parked tasks, on a thread of its own and beside any source. */
struct scanner;

struct scanner_setup {
	const struct source_targets *targets;
	struct binaries *binaries;
	struct runtimes *runtimes;
	u32 max_depth;
	double hz;
	double cpu_share; /* scans become rarer rather than take more */
	bool reads_all_once; /* in place of those two */
};

/* The tasks as they were just after from_ns, which stand for the time until the next scan. */
struct scan {
	struct scan *next;
	u64 from_ns, to_ns;
	u64 read_ns; /* by when the code that they run had been mapped */
	bool is_lost; /* the next came so late that only the number of tasks counts */
	struct parked_tasks tasks;
	struct arena arena;
};

struct scanner *scanner_create(const struct scanner_setup *setup);
/* False if it is stuck: then it and all that it was given must stay as they are. */
bool scanner_destroy(struct scanner *scanner);

/* A struct process_hook's call, with the scanner as its context. */
void scanner_note_process(void *context, u32 pid, enum process_news news, u32 parent);

/* The first scan stands for the time from the recording's start. */
bool scanner_start(struct scanner *scanner, u64 start_ns);
/* Waits for the scan in hand. False if that is stuck, as on a page that a hung server must supply. */
bool scanner_stop(struct scanner *scanner);

/* The oldest scan if it ended by that time, or NULL. */
struct scan *scanner_take(struct scanner *scanner, u64 until_ns);
void scan_free(struct scan *scan);
/* The next warning, for the caller to free; or NULL. */
char *scanner_take_warning(struct scanner *scanner);
