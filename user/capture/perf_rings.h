/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <linux/perf_event.h>

#include "base/array.h"

/*
 * perf's side band: a dummy event on each CPU, which samples nothing and reports every fork,
 * exec, exit and executable mapping on the machine, on the clock of our samples.
 */
struct perf_ring {
	int fd;
	struct perf_event_mmap_page *page;
	size_t data_size;
	u64 next_ns; /* of its oldest record, during a read */
};

struct perf_rings {
	struct perf_ring *items;
	size_t count, capacity;
};

/* Adds a ring for each online CPU to the epoll set. Returns the errno of a failure, or 0. */
int perf_rings_open(struct perf_rings *rings, int epoll_fd);
void perf_rings_close(struct perf_rings *rings);

typedef void perf_record_handler(void *context, const struct perf_event_header *record,
				 u64 time_ns);

/*
 * Hands over the records up to a time, oldest first. Later ones stay, since their causes may
 * be in a ring that was looked at before they were written. Returns whether any stayed.
 */
bool perf_rings_read(struct perf_rings *rings, u64 until_ns, perf_record_handler *handle,
		     void *context);
