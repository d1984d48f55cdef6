/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "continuous/run.h"

/* The flight recorder: it keeps the latest samples in memory, and makes snapshots of them. */
struct flight;

struct flight_setup {
	u64 keep_ns;
	u64 max_bytes; /* of samples; the window is shortened to keep within it */
	/* Triggers; 0 for none. */
	double cpu_percent;
	u64 wait_ns;
	u64 quiet_ns; /* after one has fired */
	/* Takes over a snapshot, which is a file in memory. */
	void (*save)(void *context, int fd, u64 end_realtime_ns, const char *cause);
	void *context;
};

struct flight *flight_create(const struct flight_setup *setup);
/* Call it after the session that feeds its sink is closed. */
void flight_destroy(struct flight *flight);
struct sink *flight_sink(struct flight *flight);

/* Call it before the first step of the run. */
void flight_begin(struct flight *flight, const struct run *run);
/* Call it after each step of the run. A snapshot that fails is logged, and changes nothing else. */
void flight_step(struct flight *flight, bool snapshot_now);
/* At the end of the run, this completes the snapshots that are under way, and writes the last window. */
int flight_finish(struct flight *flight, int fd, struct account *account, u64 *bytes,
		  struct error *err);
