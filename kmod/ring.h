/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_RING_H
#define HRS_RING_H

#include <linux/uio.h>

#include <hrsampler/device.h>

#define HRS_MIN_RING_BYTES (128U << 10)
/* A profiler that cannot get memory fails; it does not get anything killed. */
#define HRS_GFP_BUFFERS (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/*
 * One CPU at a time writes, with interrupts off, and one reader reads. Positions only grow.
 *
 *   writer                          reader
 *   load-acquire tail  (A)          load-acquire head  (C)
 *   write a record                  copy records out
 *   store-release head (B)          store-release tail (D)
 *
 * B pairs with C, so that the reader sees whole records; D with A, so that none is overwritten
 * while it is copied. The pages are mapped twice in a row, so no record is ever split.
 */
struct hrs_ring {
	void *data;
	struct page **pages;
	u32 size;
	u32 watermark; /* with this much in it, it is worth a read */
	u64 head;
	u64 tail ____cacheline_aligned;
	u64 lap_end; /* the reader goes no further than this */
};

int hrs_ring_init(struct hrs_ring *ring, u32 size, int node);
void hrs_ring_deinit(struct hrs_ring *ring);

static inline u32 hrs_ring_room(const struct hrs_ring *ring)
{
	return ring->size - (ring->head - smp_load_acquire(&ring->tail)); /* A */
}

static inline void *hrs_ring_next_record(const struct hrs_ring *ring)
{
	return ring->data + (ring->head & (ring->size - 1));
}

/* A sample is built in place, and grows at its end. The reader sees it only once it is committed. */
static inline void *hrs_sample_end(struct hrs_sample *sample)
{
	return (void *)sample + sample->record.size;
}

static inline void hrs_ring_commit(struct hrs_ring *ring, u32 size)
{
	smp_store_release(&ring->head, ring->head + size); /* B */
}

static inline u32 hrs_ring_used(const struct hrs_ring *ring)
{
	u64 tail = READ_ONCE(ring->tail);

	return smp_load_acquire(&ring->head) - tail; /* C */
}

static inline void hrs_ring_begin_lap(struct hrs_ring *ring)
{
	ring->lap_end = smp_load_acquire(&ring->head); /* C */
}

/* Copies whole records of this lap, and sets *more if some did not fit. Returns their size, or -EFAULT. */
ssize_t hrs_ring_read(struct hrs_ring *ring, struct iov_iter *to, bool *more);

#endif
