/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/clock.h"
#include "naming/frames.h"

/* What rotation and the flight recorder see of the session that feeds them, as of its latest step. */
struct run {
	struct recording_header header;
	struct account account;
	struct frames *frames;
	/* All samples up to the account's elapsed time are in, and none after it. */
	bool is_at_horizon;
};

static inline u64 run_elapsed_ns(const struct run *run)
{
	return run->account.count[COUNT_ELAPSED_NS];
}

/* The time of day may have been set since the start, and a segment must match the logs of its own time. */
static inline struct recording_header run_header_by_todays_clock(const struct run *run)
{
	struct recording_header header = run->header;

	header.start_realtime_ns =
		clock_ns(CLOCK_REALTIME) - (monotonic_ns() - header.start_monotonic_ns);
	return header;
}
