/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "pipeline/session.h"

/* Writes a run as a series of pieces that meet without a gap, for --switch-output. */
struct rotation;

struct rotation_setup {
	u64 every_ns, every_bytes; /* 0 for no such limit */
	/* open returns a descriptor and close takes it back, or each returns -1. */
	int (*open)(void *context, u64 start_realtime_ns, struct error *err);
	int (*close)(void *context, int fd, struct error *err);
	void *context;
};

struct rotation *rotation_create(const struct rotation_setup *setup);
/* After the session is closed. */
void rotation_destroy(struct rotation *rotation);
struct relay rotation_relay(struct rotation *rotation);

/* Once the session has started, and before its first step. */
int rotation_begin(struct rotation *rotation, struct session *session, struct error *err);
/* After each of its steps. */
int rotation_step(struct rotation *rotation, bool switch_now, struct error *err);
/* After it has finished. */
int rotation_finish(struct rotation *rotation, struct error *err);
/* Of all pieces. */
u64 rotation_bytes_written(const struct rotation *rotation);
