/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/clock.h"

/*
 * Work that may never return, such as opening a file on a hung mount, done by a thread that can be
 * left behind. Errands of one lane run one after another, so a hung mount holds a single thread.
 */
struct errand {
	void (*run)(struct errand *errand);
	u64 lane;
	/* The rest is errand.c's, and starts as zeroes. */
	struct errand *next;
	clockid_t worker_clock;
	u64 started_ns, moved_ns, worker_ns;
	bool done;
};

/* Any thread. An errand that is done may be started again. */
void errand_start(struct errand *errand);

bool errand_is_done(const struct errand *errand);

/*
 * False once this errand, or one before it in its lane, has stood still for the patience, or has
 * crawled for ten times that.
 */
bool errand_wait(struct errand *errand, u64 patience_ns);

/* False if it is running: then it, and all that it uses, must never be freed. */
bool errand_cancel(struct errand *errand);
