/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_BUFFERS_H
#define HRS_BUFFERS_H

#include "unwinder.h"

/*
 * What a CPU needs to take a sample. The two stay together, since the unwinder remembers which
 * functions it has defined in this ring.
 */
struct hrs_buffers {
	struct hrs_unwinder unwinder;
	struct hrs_ring ring;
	int is_taken; /* see pool.h */
	bool is_stand_in;
	struct page **pages; /* under this structure, unless it is in one piece */
};

/* These two sleep, and return NULL if memory is short. */
struct hrs_buffers *hrs_buffers_create(const struct hrs_context *ctx,
				       struct hrs_address_spaces *spaces, int node);
/* It works like the others, with a small ring, and a single page for each cache. */
struct hrs_buffers *hrs_buffers_create_stand_in(const struct hrs_context *ctx,
						struct hrs_address_spaces *spaces, int node);
void hrs_buffers_destroy(struct hrs_buffers *buffers);

#endif
