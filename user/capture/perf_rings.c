// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf_rings.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LARGEST_RING (512U << 10)
#define SMALLEST_RING (16U << 10)

static int open_event(int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.ksymbol = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		/* At the first record: a file must be opened while its process is still there. */
		.watermark = 1,
		.wakeup_watermark = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool map_ring(struct perf_ring *ring)
{
	/* Locked memory may be limited. */
	for (ring->data_size = LARGEST_RING; ring->data_size >= SMALLEST_RING;
	     ring->data_size /= 2) {
		ring->page = mmap(NULL, getpagesize() + ring->data_size, PROT_READ | PROT_WRITE,
				  MAP_SHARED, ring->fd, 0);
		if (ring->page != MAP_FAILED)
			return true;
	}
	return false;
}

int perf_rings_open(struct perf_rings *rings, int epoll_fd)
{
	int failure = 0;

	/* CPU numbers can have gaps. The kernel says ENODEV of one that is offline, and EINVAL past the last. */
	for (int cpu = 0;; cpu++) {
		struct perf_ring ring = { .fd = open_event(cpu) };

		if (ring.fd < 0 && errno == ENODEV)
			continue;
		if (ring.fd < 0)
			return errno == EINVAL && cpu ? failure : errno;
		if (!map_ring(&ring)) {
			failure = errno;
			close(ring.fd);
			continue;
		}
		epoll_ctl(epoll_fd, EPOLL_CTL_ADD, ring.fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
		array_push(rings, ring);
	}
}

void perf_rings_close(struct perf_rings *rings)
{
	array_for_each(ring, rings) {
		munmap(ring->page, getpagesize() + ring->data_size);
		close(ring->fd);
	}
	array_free(rings);
}

static const u8 *byte_at(const struct perf_ring *ring, u64 position)
{
	return (const u8 *)ring->page + getpagesize() + (position & (ring->data_size - 1));
}

/* Records are whole words, so neither a header nor the time, which comes last, is ever split. */
static bool peek(const struct perf_ring *ring, u64 *time_ns)
{
	u64 tail = ring->page->data_tail;
	const struct perf_event_header *header = (const void *)byte_at(ring, tail);

	if (__atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) == tail)
		return false;
	*time_ns = *(const u64 *)byte_at(ring, tail + header->size - sizeof(u64));
	return true;
}

static void take(struct perf_ring *ring, u64 time_ns, perf_record_handler *handle, void *context)
{
	u64 tail = ring->page->data_tail;
	const struct perf_event_header *record = (const void *)byte_at(ring, tail);
	size_t size = record->size, before_wrap = ring->data_size - (tail & (ring->data_size - 1));
	u8 *joined = NULL;

	if (size > before_wrap) {
		joined = xmalloc(size);
		memcpy(joined, record, before_wrap);
		memcpy(joined + before_wrap, byte_at(ring, 0), size - before_wrap);
		record = (const void *)joined;
	}
	handle(context, record, time_ns);
	free(joined);
	__atomic_store_n(&ring->page->data_tail, tail + size, __ATOMIC_RELEASE);
}

/* Most rings are empty, so only those that had a record at first take part in the merge. */
bool perf_rings_read(struct perf_rings *rings, u64 until_ns, perf_record_handler *handle,
		     void *context)
{
	size_t busy = 0;

	array_for_each(ring, rings) {
		if (peek(ring, &ring->next_ns)) {
			struct perf_ring moved = *ring;

			*ring = rings->items[busy];
			rings->items[busy++] = moved;
		}
	}
	while (busy) {
		struct perf_ring *oldest = rings->items, moved;

		for (size_t i = 1; i < busy; i++)
			oldest = rings->items[i].next_ns < oldest->next_ns ? &rings->items[i] :
									     oldest;
		if (oldest->next_ns > until_ns)
			return true;
		take(oldest, oldest->next_ns, handle, context);
		if (peek(oldest, &oldest->next_ns))
			continue;
		moved = *oldest;
		*oldest = rings->items[--busy];
		rings->items[busy] = moved;
	}
	return false;
}
