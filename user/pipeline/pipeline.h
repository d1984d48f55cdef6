/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/source.h"
#include "capture/tasks/scanner.h"
#include "naming/frames.h"

/* Takes each sample of a source one way: unwind, runtime frames, names, sink. */
struct pipeline;

struct pipeline_setup {
	struct source *source;
	struct sink *sink;
	struct binaries *binaries;
	struct runtimes *runtimes;
	struct vms *vms;
	struct running_kernel *kernel;
	struct account *account; /* the pipeline adds what it alone can count */
	const struct naming_options *naming;
	const char *thread_filter;
	bool full_command; /* as the titles of processes */
	u64 start_ns;
	u32 max_depth;
	u32 min_workers, max_workers; /* threads that unwind, at least 1 */
	bool keeps_tasks_apart; /* each is a thread of its own */
};

struct pipeline *pipeline_create(const struct pipeline_setup *setup);
/* Waits for the last names. */
void pipeline_finish(struct pipeline *pipeline);
void pipeline_destroy(struct pipeline *pipeline);

struct frames *pipeline_frames(struct pipeline *pipeline);

/* What lies after until_ns is left out. */
void pipeline_add_scan(struct pipeline *pipeline, const struct scan *scan, u64 until_ns);

/* Handles the events that the source has ready. Returns true if it stopped at a horizon. */
bool pipeline_feed(struct pipeline *pipeline, struct raw_horizon *horizon);
