/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_READER_H
#define HRS_READER_H

#include <linux/fs.h>
#include <linux/poll.h>

#include "scope.h"

/*
 * A lap reads all that the CPUs held when it began, in as many reads as that takes, and ends with
 * a record that says so. A reader that stays behind thus still learns how far it has got.
 */
struct hrs_lap {
	bool is_open;
	bool is_last; /* nothing will be written after it */
	/* It goes first through the CPUs, for their losses, which keep growing, and then through the rings. */
	unsigned int step;
	struct {
		struct hrs_drained drained;
		struct hrs_stats stats;
	} end;
};

struct hrs_reader {
	struct hrs_task_scope *scope;
	struct hrs_cpu __percpu *cpus;
	const struct hrs_pool *pool;
	const struct hrs_tables *tables;
	u32 switch_cost_ns; /* an estimate, for the probes at one switch of a target */
	struct mutex lock; /* one read at a time; guards the lap and the rings' tails */
	struct hrs_lap lap;
};

ssize_t hrs_reader_read(struct hrs_reader *reader, struct iov_iter *to, bool may_wait);
bool hrs_reader_is_ready(struct hrs_reader *reader);
/* Adds to stats that start as zeroes. The recording must have been configured. */
void hrs_reader_stats(const struct hrs_reader *reader, struct hrs_stats *stats);

#endif
