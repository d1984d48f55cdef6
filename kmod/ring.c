// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "ring.h"

/* Small enough that a new process's first copies reach the tool at once. */
#define HIGHEST_WATERMARK (128U << 10)

int hrs_ring_init(struct hrs_ring *ring, u32 size, int node)
{
	u32 count = size >> PAGE_SHIFT;

	ring->size = size;
	ring->watermark = min(size / 4, HIGHEST_WATERMARK);
	ring->pages = kvcalloc(2 * count, sizeof(*ring->pages), HRS_GFP_BUFFERS);
	if (!ring->pages)
		return -ENOMEM;
	/* The pages are not cleared: only what a record has filled in is ever read. */
	for (u32 i = 0; i < count; i++) {
		ring->pages[i] = alloc_pages_node(node, HRS_GFP_BUFFERS, 0);
		if (!ring->pages[i])
			goto fail;
		ring->pages[count + i] = ring->pages[i];
	}
	ring->data = vmap(ring->pages, 2 * count, VM_MAP, PAGE_KERNEL);
	if (ring->data)
		return 0;
fail:
	hrs_ring_deinit(ring);
	return -ENOMEM;
}

void hrs_ring_deinit(struct hrs_ring *ring)
{
	if (ring->data)
		vunmap(ring->data);
	for (u32 i = 0; i < ring->size >> PAGE_SHIFT && ring->pages[i]; i++)
		__free_page(ring->pages[i]);
	kvfree(ring->pages);
}

ssize_t hrs_ring_read(struct hrs_ring *ring, struct iov_iter *to, bool *more)
{
	const void *records = ring->data + (ring->tail & (ring->size - 1));
	size_t size = ring->lap_end - ring->tail;

	if (size > iov_iter_count(to)) {
		const struct hrs_record *record = records;

		*more = true;
		for (size = 0; size + record->size <= iov_iter_count(to); record = records + size)
			size += record->size;
	}
	if (copy_to_iter(records, size, to) != size)
		return -EFAULT;
	smp_store_release(&ring->tail, ring->tail + size); /* D */
	return size;
}
