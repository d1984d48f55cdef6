/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/clock.h"

/*
 * Work that may never return, such as opening a file on a hung mount, done by a thread that can be
 * left behind. Jobs of one queue run one after another, so a hung mount holds a single thread.
 */
struct blocking_job {
	void (*run)(struct blocking_job *job);
	u64 queue;
	/* The rest is blocking_job.c's, and starts as zeroes. */
	struct blocking_job *next;
	clockid_t worker_clock;
	u64 started_ns, moved_ns, worker_ns;
	bool done;
};

/* Any thread. An job that is done may be started again. */
void blocking_job_start(struct blocking_job *job);

bool blocking_job_is_done(const struct blocking_job *job);

/*
 * False once this job, or one before it in its queue, has stood still for the timeout, or has
 * crawled for ten times that.
 */
bool blocking_job_wait(struct blocking_job *job, u64 timeout_ns);

/* False if it is running: then it, and all that it uses, must never be freed. */
bool blocking_job_cancel(struct blocking_job *job);
