/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "continuous/run.h"

/* Writes a run as a series of segments that meet without a gap, for --switch-output. */
struct rotation;

struct rotation_setup {
	u64 every_ns, every_bytes; /* 0 for no such limit */
	/* open returns a descriptor and close takes it back, or each returns -1. */
	int (*open)(void *context, u64 start_realtime_ns, struct error *err);
	int (*close)(void *context, int fd, struct error *err);
	void *context;
};

struct rotation *rotation_create(const struct rotation_setup *setup);
/* Call it after the session that feeds its sink is closed. */
void rotation_destroy(struct rotation *rotation);
struct sink *rotation_sink(struct rotation *rotation);

/* Call it before the first step of the run. */
int rotation_begin(struct rotation *rotation, const struct run *run, struct error *err);
/* Call it after each step of the run. */
int rotation_step(struct rotation *rotation, bool switch_now, struct error *err);
/* At the end of the run, this completes every segment. */
int rotation_finish(struct rotation *rotation, struct error *err);
/* The size of all segments together. */
u64 rotation_bytes_written(const struct rotation *rotation);
