// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/rings.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "capture/perf/stack.h"
#include "capture/source.h"

/* A sample takes the room of a whole copy, however little of it is filled. */
#define LARGEST_STACKS_RING (16U << 20)
#define SMALLEST_STACKS_RING (64U << 10)
#define FEWEST_SAMPLES 8
#define WAKE_AT_BYTES (2U << 20)
#define ALL_RINGS (256UL << 20)
#define SHARE_OF_MEMORY 16
#define USUAL_SCHEDULE_RING (256U << 10)
#define SAMPLE_WITHOUT_COPY 1280
/* A mapping with the longest path. */
#define LARGEST_SCHEDULE_RECORD 4200

static bool is_chosen(const u64 *chosen, u32 cpu)
{
	return !chosen || chosen[cpu / 64] >> cpu % 64 & 1;
}

/* The file holds ranges, as in 0-3,8. */
static void read_online(u64 online[MAX_CPUS / 64])
{
	FILE *file = fopen("/sys/devices/system/cpu/online", "re");
	char text[4096], *at = text;

	if (!file || !fgets(text, sizeof(text), file))
		snprintf(text, sizeof(text), "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
	if (file)
		fclose(file);
	do {
		u64 first = strtoul(at, &at, 10),
		    last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

		for (; first <= last && first < MAX_CPUS; first++)
			online[first / 64] |= 1ULL << first % 64;
	} while (*at++ == ',');
}

static struct perf_ring *add_ring(struct cpu_rings *rings, struct perf_ring ring)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1,
					.exclude_kernel = 1,
					.watermark = 1,
					.wakeup_watermark =
						min_u64(ring.data_size / 4, WAKE_AT_BYTES) };

	ring.fd = perf_open(&attr, getpid(), (int)ring.cpu, 0);
	return ring.fd < 0 ? NULL :
			     perf_rings_add(&rings->all, ring, ring.data_size, rings->epoll_fd);
}

static bool add_cpu(struct cpu_rings *rings, u32 cpu, bool wants_stacks)
{
	struct cpu_ring_pair *pair = &rings->by_cpu.items[cpu];
	struct perf_ring schedule = { .cpu = cpu,
				      .kind = RING_SCHEDULE,
				      .largest_record = LARGEST_SCHEDULE_RECORD,
				      .data_size = max_u64(rings->stacks_size / 16,
							   min_u64(rings->stacks_size / 4,
								   USUAL_SCHEDULE_RING)) };
	struct perf_ring stacks = { .cpu = cpu,
				    .kind = RING_STACKS,
				    .words_after_time = 1,
				    .largest_record = rings->copy_bytes + SAMPLE_WITHOUT_COPY,
				    .data_size = rings->stacks_size };

	pair->schedule = pair->schedule ?: add_ring(rings, schedule);
	if (pair->schedule && wants_stacks && !pair->stacks)
		pair->stacks = add_ring(rings, stacks);
	return pair->schedule && (pair->stacks || !wants_stacks);
}

/* Returns how many CPUs came online, or -1 with errno set if one got no rings. */
static int add_online_cpus(struct cpu_rings *rings, const u64 *chosen)
{
	u64 online[MAX_CPUS / 64] = { 0 };
	int added = 0;

	read_online(online);
	for (u32 cpu = 0; cpu < MAX_CPUS; cpu++) {
		bool is_online = is_chosen(online, cpu), was_online;

		while (is_online && rings->by_cpu.count <= cpu)
			array_push(&rings->by_cpu, (struct cpu_ring_pair){ 0 });
		if (cpu >= rings->by_cpu.count)
			continue;
		was_online = rings->by_cpu.items[cpu].is_online;
		rings->by_cpu.items[cpu].is_online = is_online;
		if (!is_online || was_online)
			continue;
		if (!add_cpu(rings, cpu, is_chosen(chosen, cpu)))
			return -1;
		added++;
	}
	return added;
}

int cpu_rings_open(struct cpu_rings *rings, const u64 *chosen, bool with_switches,
		   struct error *err)
{
	u64 memory = min_u64(sysconf(_SC_PHYS_PAGES) * getpagesize() / SHARE_OF_MEMORY, ALL_RINGS);
	size_t size = with_switches ? LARGEST_STACKS_RING : LARGEST_STACKS_RING / 2;

	rings->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	while (size > FEWEST_SAMPLES * (size_t)LARGEST_COPY * 2 &&
	       size * sysconf(_SC_NPROCESSORS_ONLN) > memory)
		size /= 2;
	for (;; size /= 2) {
		rings->stacks_size = size;
		rings->copy_bytes = min_u64(size / FEWEST_SAMPLES - 1024, LARGEST_COPY);
		if (add_online_cpus(rings, chosen) >= 0)
			break;
		if (errno != EPERM && errno != ENOMEM)
			return fail(err, "cannot open a perf event: %m%s",
				    errno == EMFILE ? "; raise the limit with ulimit -n" : "");
		if (size == SMALLEST_STACKS_RING)
			return fail(err, "there is no locked memory left for perf's rings; raise "
					 "ulimit -l, or end this user's other profilers");
		perf_rings_close(&rings->all);
		rings->by_cpu.count = 0;
	}
	array_for_each(pair, &rings->by_cpu) {
		if (pair->stacks)
			return 0;
	}
	return fail(err, "none of the CPUs given with -C exists; lscpu lists them");
}

bool cpu_rings_update(struct cpu_rings *rings, const u64 *chosen)
{
	return add_online_cpus(rings, chosen);
}

void cpu_rings_close(struct cpu_rings *rings)
{
	perf_rings_close(&rings->all);
	array_free(&rings->by_cpu);
	if (rings->epoll_fd > 0)
		close(rings->epoll_fd);
}
