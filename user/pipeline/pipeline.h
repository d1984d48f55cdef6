/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/cursor.h"
#include "capture/device.h"
#include "capture/drain.h"
#include "capture/watcher.h"
#include "pipeline/frames.h"

/* From the module's records to a recording's samples. */
struct pipeline;

struct pipeline_setup {
	const struct device *device;
	struct watcher *watcher;
	struct binaries *binaries;
	struct runtimes *runtimes;
	struct running_kernel *kernel;
	struct writer *writer;
	struct account *account; /* it adds what it alone can count */
	const struct naming_options *naming;
	const char *thread_filter;
	u64 start_ns;
	u32 max_depth;
	bool uses_walk;
};

struct pipeline *pipeline_create(const struct pipeline_setup *setup);
/* Waits for the last names. */
void pipeline_finish(struct pipeline *pipeline);
void pipeline_destroy(struct pipeline *pipeline);

struct frames *pipeline_frames(struct pipeline *pipeline);

/* Handles records up to the next HRS_RECORD_DRAINED and returns that, or NULL if they ran out. */
const struct hrs_drained *pipeline_feed(struct pipeline *pipeline, struct cursor *records);
