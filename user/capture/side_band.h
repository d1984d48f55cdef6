/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/perf_rings.h"

/*
 * perf's side band: a dummy event on each CPU, which samples nothing and reports every fork,
 * exec, exit and executable mapping on the machine. Its rings grow with what they get.
 */
struct side_band {
	int epoll_fd;
	struct perf_rings all;
	struct perf_rings by_cpu; /* the same, with gaps */
	struct perf_rings woken; /* those of them that may have records */
	bool wakes_late; /* a record can be seen long before its wake-up */
	bool is_full_grown; /* locked memory has run out */
	size_t least_size; /* to which all rings are to grow */
	u32 next_to_grow;
};

/* A ring's first size. Unless all of the machine is of interest, many CPUs share a budget. */
size_t side_band_first_size(u32 nr_cpus, bool is_all_wanted);
/* Returns the errno of a failure, or 0. Each ring is in the epoll set as its CPU's number plus 1. */
int side_band_open(struct side_band *band, size_t ring_size, int epoll_fd);
void side_band_close(struct side_band *band);

/* Hands over all records so far, oldest first. Returns whether it should soon be called again. */
bool side_band_read(struct side_band *band, perf_record_handler *handle, void *context);

/* For each ring that epoll has named. */
void side_band_note_wakeup(struct side_band *band, u32 cpu);
/* Reads only those, up to a time before which epoll was last asked. Returns the same. */
bool side_band_read_woken(struct side_band *band, u64 until_ns, perf_record_handler *handle,
			  void *context);

/* Has later reads grow the rings ahead of the records that so many processes can cause. */
void side_band_expect(struct side_band *band, size_t processes);
