// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf_rings.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define UNUSED_UID ((uid_t)-2)

int perf_open(struct perf_event_attr *attr, int pid, int cpu, unsigned long flags)
{
	attr->size = sizeof(*attr);
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

/*
 * A ring counts as locked memory of the real user. Before Linux 5.11 so do BPF programs, and root's
 * other processes, whose limit is 64 KiB, could load none while we record. So there root's rings
 * go on an unused id's account. Unlike libc's setresuid(), the system call changes one thread alone.
 */
static void *map_ring(int fd, size_t size)
{
	struct utsname system;
	bool is_other_user = !getuid() && !geteuid() && !uname(&system) &&
			     strverscmp(system.release, "5.11") < 0 &&
			     !syscall(SYS_setresuid, UNUSED_UID, -1, -1);
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (is_other_user)
		syscall(SYS_setresuid, 0, -1, -1);
	return page;
}

struct perf_ring *perf_rings_add(struct perf_rings *rings, struct perf_ring ring, size_t smallest,
				 int epoll_fd)
{
	int failure = EPERM;

	for (; ring.data_size >= smallest; ring.data_size /= 2) {
		ring.page = map_ring(ring.fd, getpagesize() + ring.data_size);
		failure = errno;
		if (ring.page == MAP_FAILED)
			continue;
		epoll_ctl(epoll_fd, EPOLL_CTL_ADD, ring.fd,
			  &(struct epoll_event){ EPOLLIN | EPOLLET, { .u32 = ring.cpu + 1 } });
		array_push(rings, xmemdup(&ring, sizeof(ring)));
		return rings->items[rings->count - 1];
	}
	close(ring.fd);
	errno = failure;
	return NULL;
}

static void close_ring(struct perf_ring *ring)
{
	munmap(ring->page, getpagesize() + ring->data_size);
	close(ring->fd);
	free(ring);
}

void perf_rings_remove(struct perf_rings *rings, struct perf_ring *ring)
{
	size_t at = 0;

	while (rings->items[at] != ring)
		at++;
	rings->items[at] = rings->items[--rings->count];
	close_ring(ring);
}

void perf_rings_close(struct perf_rings *rings)
{
	array_for_each(ring, rings)
		close_ring(*ring);
	array_free(rings);
}

static const void *byte_at(const struct perf_ring *ring, u64 position)
{
	return (const u8 *)ring->page + getpagesize() + (position & (ring->data_size - 1));
}

static u64 head_of(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

bool perf_ring_is_empty(const struct perf_ring *ring)
{
	return head_of(ring) == ring->page->data_tail;
}

/* Sets next_ns, or returns NULL. Records are whole words, so no header or time is ever split. */
static const struct perf_event_header *peek(struct perf_ring *ring)
{
	u64 tail = ring->page->data_tail, time_at = 2 * sizeof(u64);
	const struct perf_event_header *header = byte_at(ring, tail);

	if (head_of(ring) == tail)
		return NULL;
	if (header->type != PERF_RECORD_SAMPLE)
		time_at = header->size - (1 + ring->words_after_time) * sizeof(u64);
	ring->next_ns = *(const u64 *)byte_at(ring, tail + time_at);
	return header;
}

/* Returns whether the ring has another record. */
static bool take(struct perf_ring *ring, perf_record_handler *handle, void *context)
{
	u64 tail = ring->page->data_tail, time_ns = ring->next_ns, head;
	const struct perf_event_header *record = byte_at(ring, tail);
	size_t size = record->size, before_wrap = ring->data_size - (tail & (ring->data_size - 1));
	u8 *joined = NULL;

	if (size > before_wrap) {
		joined = xmalloc(size);
		memcpy(joined, record, before_wrap);
		memcpy(joined + before_wrap, byte_at(ring, 0), size - before_wrap);
		record = (const void *)joined;
	}
	handle(context, ring, record, time_ns);
	free(joined);
	head = head_of(ring);
	ring->is_crowded |= head - tail > ring->data_size / 8;
	if (head - tail + ring->largest_record >= ring->data_size)
		ring->full_at = head;
	__atomic_store_n(&ring->page->data_tail, tail + size, __ATOMIC_RELEASE);

	/* The kernel tells of a loss only with its next record, which may never come. */
	record = peek(ring);
	ring->gap_ns = 0;
	if (record ? record->type == PERF_RECORD_LOST : ring->full_at == tail + size)
		ring->gap_ns = time_ns;
	return record;
}

void perf_ring_end_gap(struct perf_ring *ring)
{
	if (!peek(ring))
		ring->gap_ns = 0;
}

static void swap(struct perf_ring **rings, size_t a, size_t b)
{
	struct perf_ring *moved = rings[a];

	rings[a] = rings[b];
	rings[b] = moved;
}

static void sift_down(struct perf_ring **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1]->next_ns < heap[child]->next_ns;
		if (heap[at]->next_ns <= heap[child]->next_ns)
			return;
		swap(heap, at, child);
	}
}

/* Most rings are empty, so only those that had a record at first take part in the merge. */
bool perf_rings_read(struct perf_rings *rings, u64 until_ns, perf_record_handler *handle,
		     void *context)
{
	struct perf_ring **heap = rings->items;
	size_t busy = 0;

	for (size_t i = 0; i < rings->count; i++) {
		if (peek(heap[i]))
			swap(heap, i, busy++);
	}
	for (size_t i = busy / 2; i--;)
		sift_down(heap, busy, i);
	while (busy && heap[0]->next_ns <= until_ns) {
		if (!take(heap[0], handle, context))
			swap(heap, 0, --busy);
		sift_down(heap, busy, 0);
	}
	return busy;
}
