// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A client of version 1 of the device, which records itself. It spells the ABI out and includes
 * none of our headers, so that it stays a program that was built against the first release.
 */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "workload.h"

enum {
	QUERY = 0xb9e0,
	CONFIGURE,
	ADD_TARGET,
	START,
	STOP,
	STATS
};
enum {
	RUNNING = 1,
	WAITING = 2
};
enum {
	SAMPLE = 1,
	WAIT = 2
};

struct features {
	uint32_t size, abi_version, features, table_format, default_freq, max_freq, ring_bytes,
		timer_resolution_ns;
	uint64_t table_bytes, now_ns;
};

struct config {
	uint32_t size, flags, scope, cgroup_fd, period_ns, max_depth, ring_bytes, flush_ms;
	uint64_t cpu_mask;
	uint32_t cpu_mask_bytes, reserved;
};

struct target {
	uint32_t size, flags, id, reserved;
};

struct stats {
	uint32_t size, threads;
	uint64_t start_ns, end_ns, cpu_ns, cost_ns, longest_ns, samples, lost, lost_ns;
};

struct sample {
	uint32_t size;
	uint16_t type, fixed_size;
	uint64_t time_ns, weight_ns;
	uint32_t pid, tid;
	char comm[16];
	uint16_t cpu, nr_kernel, nr_user;
	uint8_t user_stack, flags;
};

struct wait {
	struct sample sample;
	uint64_t start_ns, woken_ns, blocked_weight_ns, runnable_weight_ns;
};

extern const char __executable_start[], etext[];

static struct {
	int64_t records, strangers, running_ns, blocked_ns, in_own_code, kernel_frames;
} seen;

static void count(const struct sample *sample, const struct stats *stats)
{
	const uint64_t *frames = (const void *)((const char *)sample + sample->fixed_size);
	uint64_t leaf = sample->nr_user ? frames[sample->nr_kernel] : 0;

	seen.records++;
	seen.strangers += sample->tid != (uint32_t)getpid() || sample->time_ns < stats->start_ns ||
			  strcmp(sample->comm, "abi_v1") != 0;
	seen.running_ns += (int64_t)sample->weight_ns;
	seen.kernel_frames += sample->nr_kernel;
	seen.in_own_code += leaf >= (uintptr_t)__executable_start && leaf < (uintptr_t)etext;
	if (sample->type == WAIT)
		seen.blocked_ns += (int64_t)((const struct wait *)sample)->blocked_weight_ns;
}

static void read_to_the_end(int fd, const struct stats *stats)
{
	static uint64_t buffer[(512 << 10) / 8];
	ssize_t size;

	while ((size = read(fd, buffer, sizeof(buffer))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct sample *sample = (const void *)&buffer[at / 8];

			CHECK(sample->size >= 8 && sample->size % 8 == 0);
			if (sample->type == SAMPLE || sample->type == WAIT)
				count(sample, stats);
			at += sample->size;
		}
	}
	CHECK(size == 0);
}

int main(int argc, char **argv)
{
	struct features features = { .size = sizeof(features) };
	struct config config = { .size = sizeof(config),
				 .flags = RUNNING | WAITING,
				 .period_ns = MS,
				 .max_depth = 64,
				 .flush_ms = 100 };
	struct target target = { .size = sizeof(target), .id = getpid() };
	struct stats stats = { .size = sizeof(stats) };
	int fd;

	need_arguments(argc, 1, "SECONDS");
	CHECK((fd = open("/dev/hrsampler", O_RDONLY)) >= 0);
	CHECK(ioctl(fd, QUERY, &features) == 0);
	CHECK(ioctl(fd, CONFIGURE, &config) == 0);
	CHECK(ioctl(fd, ADD_TARGET, &target) == 0);
	CHECK(ioctl(fd, START, 0) == 0);
	int64_t ran_ns = burn(amount(argv[1], SECOND)), slept_ns = nap(amount(argv[1], SECOND));

	CHECK(ioctl(fd, STOP, 0) == 0);
	CHECK(ioctl(fd, STATS, &stats) == 0);
	read_to_the_end(fd, &stats);
	CHECK(ioctl(fd, STATS, &stats) == 0);

	tell("max_freq", features.max_freq);
	tell("ran_ns", ran_ns);
	tell("slept_ns", slept_ns);
	tell("records", seen.records);
	tell("counted", (int64_t)stats.samples);
	tell("strangers", seen.strangers);
	tell("running_ns", seen.running_ns);
	tell("blocked_ns", seen.blocked_ns);
	tell("in_own_code", seen.in_own_code);
	tell("kernel_frames", seen.kernel_frames);
	return 0;
}
