// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/side_band.h"

#include <errno.h>

#define LARGEST_RING (512U << 10)
#define SMALLEST_RING (16U << 10)

int side_band_open(struct perf_rings *rings, int epoll_fd)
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
	int failure = 0;

	/* CPU numbers can have gaps. The kernel says ENODEV of one that is offline, and EINVAL past the last. */
	for (int cpu = 0;; cpu++) {
		struct perf_ring ring = { .fd = perf_open(&attr, -1, cpu, 0),
					  .data_size = LARGEST_RING };

		if (ring.fd < 0 && errno == ENODEV)
			continue;
		if (ring.fd < 0)
			return errno == EINVAL && cpu ? failure : errno;
		if (!perf_rings_add(rings, ring, SMALLEST_RING, epoll_fd))
			failure = errno;
	}
}
