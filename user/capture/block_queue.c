// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/block_queue.h"

#include <string.h>

#include "base/alloc.h"

#define MAX_SPARE 2

void block_queue_init(struct block_queue *queue, u32 max_queued)
{
	*queue = (struct block_queue){ .max_queued = max_queued };
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->changed, NULL);
}

struct block *block_create(void)
{
	struct block *block = xmalloc(sizeof(*block));

	block->size = 0;
	return block;
}

/* The one used last, whose pages are in memory already. */
static struct block *take_spare(struct block_queue *queue)
{
	struct block *block = queue->spare;

	if (!block)
		return block_create();
	queue->spare = block->next;
	queue->nr_spare--;
	return block;
}

void block_queue_deinit(struct block_queue *queue)
{
	while (queue->spare)
		free(take_spare(queue));
}

/* Behind a slow consumer, small blocks are packed together. */
struct block *block_queue_put(struct block_queue *queue, struct block *block)
{
	pthread_mutex_lock(&queue->lock);
	if (queue->first && queue->last->size + block->size <= BLOCK_BYTES) {
		memcpy(queue->last->bytes + queue->last->size, block->bytes, block->size);
		queue->last->size += block->size;
	} else {
		while (queue->nr_queued == queue->max_queued)
			pthread_cond_wait(&queue->changed, &queue->lock);
		block->next = NULL;
		*(queue->first ? &queue->last->next : &queue->first) = block;
		queue->last = block;
		queue->nr_queued++;
		block = take_spare(queue);
	}
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
	block->size = 0;
	return block;
}

bool block_queue_is_full(struct block_queue *queue)
{
	bool is_full;

	pthread_mutex_lock(&queue->lock);
	is_full = queue->nr_queued == queue->max_queued;
	pthread_mutex_unlock(&queue->lock);
	return is_full;
}

void block_queue_end(struct block_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->ended = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->changed);
}

const struct block *block_queue_next(struct block_queue *queue)
{
	bool was_full;

	pthread_mutex_lock(&queue->lock);
	if (queue->in_use && queue->nr_spare < MAX_SPARE) {
		queue->in_use->next = queue->spare;
		queue->spare = queue->in_use;
		queue->nr_spare++;
	} else {
		free(queue->in_use);
	}
	while (!queue->first && !queue->ended)
		pthread_cond_wait(&queue->changed, &queue->lock);
	was_full = queue->nr_queued == queue->max_queued;
	queue->in_use = queue->first;
	if (queue->first) {
		queue->first = queue->first->next;
		queue->nr_queued--;
	}
	pthread_mutex_unlock(&queue->lock);
	if (was_full)
		pthread_cond_broadcast(&queue->changed);
	return queue->in_use;
}
