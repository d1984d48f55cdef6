// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/cost.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/perf/stack.h"

#define TRIES 7
#define PERIOD_NS (200 * NS_PER_US)
#define LONGEST_NS (50 * NS_PER_MS)
#define RING_BYTES (128U << 10)

static int compare_times(const void *a, const void *b)
{
	return compare_u64(*(const u64 *)a, *(const u64 *)b);
}

static u64 median(u64 times[TRIES])
{
	qsort(times, TRIES, sizeof(*times), compare_times);
	return times[TRIES / 2];
}

/* A sample shows as a step of the clock, in the turn of the loop in which it comes or the one before. */
static u64 time_samples(struct perf_event_mmap_page *page)
{
	u64 times[TRIES] = { 0 }, now = monotonic_ns(), before = now, end = now + LONGEST_NS;

	for (u32 count = 0; count < TRIES && now < end;) {
		u64 head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), earlier = before;

		before = now;
		now = monotonic_ns();
		if (head == page->data_tail)
			continue;
		times[count++] = now - earlier;
		page->data_tail = head;
	}
	return median(times);
}

static u64 time_pairs(int fd, unsigned long first, unsigned long second)
{
	u64 times[TRIES];

	for (u32 i = 0; i < TRIES; i++) {
		u64 start = monotonic_ns();

		ioctl(fd, first, 0);
		ioctl(fd, second, 0);
		times[i] = monotonic_ns() - start;
	}
	return median(times);
}

struct perf_cost perf_cost_measure(const struct perf_access *access)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = PERIOD_NS };
	struct perf_ring wanted = { .data_size = RING_BYTES }, *ring = NULL;
	struct perf_rings rings = { 0 };
	struct perf_cost cost = { 0 };

	perf_sample_ask(&attr, LARGEST_COPY, access->sees_kernel);
	wanted.fd = perf_open(&attr, 0, -1, 0);
	if (wanted.fd >= 0)
		ring = perf_rings_add(&rings, wanted, RING_BYTES, -1);
	if (!ring)
		return cost;
	cost.sample_ns = time_samples(ring->page);
	/* The second pair does nothing, and so times the calls themselves. */
	cost.timer_ns = time_pairs(ring->fd, PERF_EVENT_IOC_DISABLE, PERF_EVENT_IOC_ENABLE);
	cost.timer_ns = earlier_by(
		cost.timer_ns, time_pairs(ring->fd, PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_ENABLE));
	perf_rings_close(&rings);
	return cost;
}
