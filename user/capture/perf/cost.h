/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/perf/access.h"

/* The kernel does not tell what perf events cost, so that is tried on the calling thread. */
struct perf_cost {
	u64 sample_ns;
	u64 timer_ns; /* to stop and start the clock, as each switch does */
};

/* It takes a few milliseconds. What could not be measured is 0. */
struct perf_cost perf_cost_measure(const struct perf_access *access);
