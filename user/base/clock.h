/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <time.h>

#include "base/types.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SEC UINT64_C(1000000000)

static inline u64 clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (u64)now.tv_sec * NS_PER_SEC + (u64)now.tv_nsec;
}

/* From our own monotonic clock to the kernel's; they differ in a time namespace. */
extern _Atomic u64 monotonic_shift_ns;

/* The clock of samples and of perf's records. */
static inline u64 monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC) + monotonic_shift_ns;
}

static inline struct timespec timespec_of(u64 ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / NS_PER_SEC),
				  .tv_nsec = (long)(ns % NS_PER_SEC) };
}

/* A time of monotonic_ns(), for a call that waits by CLOCK_MONOTONIC. */
static inline struct timespec deadline_at(u64 ns)
{
	return timespec_of(ns - monotonic_shift_ns);
}

/* Never before 0. */
static inline u64 earlier_by(u64 time_ns, u64 span_ns)
{
	return max_u64(time_ns, span_ns) - span_ns;
}
