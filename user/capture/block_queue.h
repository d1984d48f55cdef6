/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <pthread.h>

#include "base/types.h"

#define BLOCK_BYTES ((size_t)1 << 20)

/* Whole records. */
struct block {
	struct block *next;
	size_t size;
	u8 bytes[BLOCK_BYTES] __attribute__((aligned(8)));
};

/* A bounded queue from the thread that empties a source's rings to the one that unwinds. */
struct block_queue {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct block *first, *last, *spare, *in_use;
	u32 max_queued, nr_queued, nr_spare;
	bool ended;
};

void block_queue_init(struct block_queue *queue, u32 max_queued);
/* Once block_queue_next() has returned NULL, or if nothing was ever put. */
void block_queue_deinit(struct block_queue *queue);

/* The producer's first block; it frees its last. */
struct block *block_create(void);
/* Waits while the queue is full. Returns an empty block to fill next. */
struct block *block_queue_put(struct block_queue *queue, struct block *block);
bool block_queue_is_full(struct block_queue *queue);
void block_queue_end(struct block_queue *queue);

/* Waits for the next block, which is valid until the next call. NULL at the end. */
const struct block *block_queue_next(struct block_queue *queue);
