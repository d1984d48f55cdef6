/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/tasks/scanner.h"
#include "naming/code_frames.h"
#include "pipeline/stacks.h"

/* Turns scans into samples. Tasks with one process, name, creator and labels share a thread. */
struct parked {
	/* The pipeline's */
	struct stacks *stacks;
	struct copy_unwinder *copies;
	struct processes *processes;
	struct threads *threads;

	bool keeps_each_apart; /* each task is a thread of its own, and has its id in its name */
	u32 nr_apart;
	struct map groups; /* a thread's number plus 1 */
	struct map creators; /* their texts, by file and offset */
	struct code_frames code_frames;
	struct live_thread latest; /* for its stack alone */
	struct stack_trail trail; /* the same for interpreted tasks */
};

void parked_deinit(struct parked *parked);

/* What lies after until_ns is left out. */
void parked_add_scan(struct parked *parked, const struct scan *scan, u64 until_ns);
