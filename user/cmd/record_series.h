/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"
#include "cmd/record_file.h"
#include "cmd/record_hook.h"

/* The files FILE.<UTC time> of a run: the segments of a rotation, or a flight recorder's snapshots. */
struct series_file {
	char *path;
	struct record_file file;
};

struct unsaved {
	int fd; /* of a file in memory */
	u64 realtime_ns;
	char *cause;
};

struct series {
	const char *base;
	u64 max_files; /* 0 for no limit */
	const struct hook *hook;
	ARRAY(struct series_file) open;
	ARRAY(char *) finished; /* oldest first, when there is a limit */
	u64 nr_finished;
	ARRAY(struct unsaved) unsaved;
	u64 next_try_ns;
};

/* Segments that are still open stay as they are, and open as cut recordings. */
void series_free(struct series *series);

/* For struct rotation_setup, with the series as the context. */
int series_open_segment(void *context, u64 start_realtime_ns, struct error *err);
int series_close_segment(void *context, int fd, struct error *err);

/* For struct flight_setup. A snapshot that cannot be written is held in memory. */
void series_save_snapshot(void *context, int fd, u64 end_realtime_ns, const char *cause);
/* Tries those again, every few seconds or now. Returns whether none is left. */
bool series_retry(struct series *series, bool now);
