/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"
#include "runtimes/vm/memory.h"

/*
 * A runtime counts the collections that can free or move its code. While those counters stand
 * still, it is in one epoch: an address that a stack refers to keeps its meaning until the epoch ends.
 */
struct epochs {
	u64 counters[2]; /* their addresses; the second may be 0 */
	u32 counter_size;
	u32 owner; /* a thread with which the counters end; or 0 */
	u32 number; /* tells the runtime's heaps apart */
	u32 latest; /* epochs are numbered from 1 */
	u64 looked_ns;
	bool has_ended;
	struct epoch_list {
		struct epoch {
			u64 value;
			u64 from_ns, until_ns; /* for which it is sure to have lasted */
		} * items;
		size_t count, capacity;
	} recent;
};

/* A sample's place among the epochs. */
struct moment {
	u64 time_ns;
	u32 epoch; /* 0 unless it is certain */
	bool is_before_first_look;
};

/* Reads the counters. Returns the present epoch, or 0 if they are gone. */
u32 epochs_look(struct epochs *epochs, struct vm_memory *memory);
struct moment epochs_place(struct epochs *epochs, struct vm_memory *memory, u64 time_ns);
