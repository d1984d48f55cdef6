/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <linux/perf_event.h>

#include "base/array.h"

/*
 * The buffer of one or more perf events on one CPU. Their samples must begin with the thread and
 * the time, and all their other records must end alike.
 */
struct perf_ring {
	int fd;
	u32 cpu;
	u8 kind; /* for its user */
	u8 words_after_time; /* at the end of a record that is no sample */
	bool is_woken; /* for its user */
	bool is_crowded; /* a read has found it more than an eighth full */
	u32 largest_record;
	struct perf_event_mmap_page *page;
	size_t data_size;
	/* Records were dropped from this time on, up to the next one or the end of the read; or 0. */
	u64 gap_ns;
	u64 next_ns; /* of its oldest record, during a read */
	u64 full_at; /* where its head was when it last had no room */
};

struct perf_rings {
	struct perf_ring **items;
	size_t count, capacity;
};

/* Its records will bear the clock of our samples. Returns a descriptor, or -1 with errno set. */
int perf_open(struct perf_event_attr *attr, int pid, int cpu, unsigned long flags);

/*
 * Takes over the ring's descriptor, and maps as much of its data_size as locked memory allows, down
 * to the smallest. Returns the ring, or NULL with errno set. Its data in the epoll set is its CPU plus 1.
 */
struct perf_ring *perf_rings_add(struct perf_rings *rings, struct perf_ring ring, size_t smallest,
				 int epoll_fd);
void perf_rings_remove(struct perf_rings *rings, struct perf_ring *ring);
void perf_rings_close(struct perf_rings *rings);

typedef void perf_record_handler(void *context, const struct perf_ring *ring,
				 const struct perf_event_header *record, u64 time_ns);

/*
 * Hands over the records up to a time, oldest first. Later ones stay, since their causes may
 * be in a ring that was looked at before they were written. Returns whether any stayed.
 */
bool perf_rings_read(struct perf_rings *rings, u64 until_ns, perf_record_handler *handle,
		     void *context);
bool perf_ring_is_empty(const struct perf_ring *ring);
/* After a read, a ring that is empty drops no more. */
void perf_ring_end_gap(struct perf_ring *ring);
