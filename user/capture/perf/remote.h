/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"
#include "base/map.h"

/*
 * What one thread's walks read of its process's memory. The next walk reads much the same, so that
 * is fetched in one call. The parts that have been seen to change are fetched twice, close together,
 * which lets a walk of a running thread be checked against a second. All zeroes is an empty one.
 */
struct remote {
	u32 tid;
	struct map by_address;
	u32 round;
	bool reads_second; /* of the parts that were fetched twice */
	/* Unless its size is 0, this is fetched too: just before the changing parts, and just after. */
	struct remote_window {
		u64 address;
		u32 size;
		bool is_fetched;
		u8 *copies[2];
	} window;
	bool is_refused; /* we may not trace the process */
};

void remote_free(struct remote *remote);

/* Begins a round: nothing that was read before is used again. Returns false for the first. */
bool remote_refresh(struct remote *remote, u32 tid);
bool remote_read(struct remote *remote, u64 address, u64 *word);
