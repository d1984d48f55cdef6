// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/side_band.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "base/clock.h"

#define LARGEST_RING (512U << 10)
#define SMALLEST_FIRST_RING (32U << 10)
#define SMALLEST_RING (16U << 10)
#define ALL_FIRST_RINGS (8U << 20)
#define GROWTH 4
#define BYTES_FOR_A_PROCESS (4U << 10)
/* A mapping with the longest path. */
#define LARGEST_RECORD 4200

size_t side_band_first_size(u32 nr_cpus, bool is_all_wanted)
{
	size_t size = LARGEST_RING;

	while (!is_all_wanted && size > SMALLEST_FIRST_RING && size * nr_cpus > ALL_FIRST_RINGS)
		size /= 2;
	return size;
}

static struct perf_ring open_event(u32 cpu, size_t size)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.exclude_kernel = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.ksymbol = 1,
		/* At the first record: a file must be opened while its process is still there. */
		.watermark = 1,
		.wakeup_watermark = 1,
	};

	return (struct perf_ring){ .fd = perf_open(&attr, -1, (int)cpu, 0),
				   .cpu = cpu,
				   .largest_record = LARGEST_RECORD,
				   .data_size = size };
}

int side_band_open(struct side_band *band, size_t ring_size, int epoll_fd)
{
	struct utsname system;
	int failure = 0;

	*band = (struct side_band){ .epoll_fd = epoll_fd, .least_size = ring_size };
	/* There a thread sends the wake-ups, and a real-time task can hold it off. */
	band->wakes_late = uname(&system) || strstr(system.version, "PREEMPT_RT");
	/* CPU numbers can have gaps. The kernel says ENODEV of one that is offline, and EINVAL past the last. */
	for (u32 cpu = 0;; cpu++) {
		struct perf_ring ring = open_event(cpu, ring_size), *added = NULL;

		if (ring.fd < 0 && errno != ENODEV) {
			band->next_to_grow = cpu;
			return errno == EINVAL && cpu ? failure : errno;
		}
		if (ring.fd >= 0) {
			added = perf_rings_add(&band->all, ring, SMALLEST_RING, epoll_fd);
			failure = added ? failure : errno;
		}
		array_push(&band->by_cpu, added);
	}
}

void side_band_close(struct side_band *band)
{
	perf_rings_close(&band->all);
	array_free(&band->by_cpu);
	array_free(&band->woken);
}

/* The kernel tells of a loss with the ring's next record, and this one gets no more. */
static void tell_of_gap(const struct perf_ring *ring, perf_record_handler *handle, void *context)
{
	struct {
		struct perf_event_header header;
		u64 id, lost;
	} record = { { .type = PERF_RECORD_LOST, .size = sizeof(record) }, .lost = 1 };

	handle(context, ring, &record.header, monotonic_ns());
}

/* The two overlap for a moment. A record that comes twice in a row does no harm. */
static void enlarge(struct side_band *band, struct perf_ring *old, size_t size,
		    perf_record_handler *handle, void *context)
{
	struct perf_ring wanted = open_event(old->cpu, size), *ring;

	old->is_crowded = false;
	if (wanted.fd < 0)
		return;
	ring = perf_rings_add(&band->all, wanted, size, band->epoll_fd);
	band->is_full_grown = !ring;
	if (!ring)
		return;
	ioctl(old->fd, PERF_EVENT_IOC_DISABLE, 0);
	perf_rings_read(&band->all, monotonic_ns(), handle, context);
	if (old->gap_ns)
		tell_of_gap(old, handle, context);
	band->by_cpu.items[old->cpu] = ring;
	ring->is_woken = old->is_woken;
	array_for_each(woken, &band->woken)
		*woken = *woken == old ? ring : *woken;
	perf_rings_remove(&band->all, old);
}

static struct perf_ring *first_crowded(const struct perf_rings *rings)
{
	array_for_each(ring, rings) {
		if ((*ring)->is_crowded && (*ring)->data_size < LARGEST_RING)
			return *ring;
	}
	return NULL;
}

/* One ring at a time, so that the others are read meanwhile. Returns whether more may follow. */
static bool grow(struct side_band *band, const struct perf_rings *read, perf_record_handler *handle,
		 void *context)
{
	struct perf_ring *ring = first_crowded(read);

	if (band->is_full_grown)
		return false;
	if (ring) {
		enlarge(band, ring, min_u64(GROWTH * ring->data_size, LARGEST_RING), handle,
			context);
		return true;
	}
	while (band->next_to_grow < band->by_cpu.count) {
		ring = band->by_cpu.items[band->next_to_grow++];
		if (ring && ring->data_size < band->least_size) {
			enlarge(band, ring, band->least_size, handle, context);
			return true;
		}
	}
	return false;
}

bool side_band_read(struct side_band *band, perf_record_handler *handle, void *context)
{
	bool more = perf_rings_read(&band->all, monotonic_ns(), handle, context);

	return grow(band, &band->all, handle, context) || more;
}

void side_band_note_wakeup(struct side_band *band, u32 cpu)
{
	struct perf_ring *ring = cpu < band->by_cpu.count ? band->by_cpu.items[cpu] : NULL;

	if (!ring || ring->is_woken)
		return;
	ring->is_woken = true;
	array_push(&band->woken, ring);
}

/* A CPU sends its wake-up before its task goes on, so no record is read ahead of its cause. */
bool side_band_read_woken(struct side_band *band, u64 until_ns, perf_record_handler *handle,
			  void *context)
{
	size_t kept = 0;
	bool more;

	if (band->wakes_late)
		return side_band_read(band, handle, context);
	perf_rings_read(&band->woken, until_ns, handle, context);
	more = grow(band, &band->woken, handle, context);
	array_for_each(ring, &band->woken) {
		(*ring)->is_woken = !perf_ring_is_empty(*ring) || (more && (*ring)->is_crowded);
		if ((*ring)->is_woken)
			band->woken.items[kept++] = *ring;
	}
	band->woken.count = kept;
	return more || kept;
}

void side_band_expect(struct side_band *band, size_t processes)
{
	size_t next = min_u64(GROWTH * band->least_size, LARGEST_RING);

	if (next <= band->least_size || processes * BYTES_FOR_A_PROCESS < next)
		return;
	band->least_size = next;
	band->next_to_grow = 0;
}
