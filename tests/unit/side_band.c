// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "capture/side_band.h"

#define SMALL (32U << 10)

static struct {
	struct side_band band;
	u32 cpu;
	struct map seen; /* our own mappings, by address */
	u64 losses;
} test;

static void set_up(void)
{
	cpu_set_t one = { 0 };

	test.cpu = sched_getcpu();
	CPU_SET(test.cpu, &one);
	cr_assert_eq(sched_setaffinity(0, sizeof(one), &one), 0);
}

TestSuite(side_band, .init = set_up, .timeout = 60);

static void open_or_skip(void)
{
	if (side_band_open(&test.band, SMALL, epoll_create1(0)))
		cr_skip_test("this user may not watch the machine");
}

static void on_record(void *context, const struct perf_ring *ring,
		      const struct perf_event_header *record, u64 time_ns)
{
	const struct {
		u32 pid, tid;
		u64 start, size;
	} *body = (const void *)(record + 1);

	(void)context, (void)ring, (void)time_ns;
	test.losses += record->type == PERF_RECORD_LOST;
	if (record->type == PERF_RECORD_MMAP2 && body->pid == (u32)getpid())
		map_set(&test.seen, body->start, true);
}

/* Shared mappings are never joined. */
static void map_code(u32 count)
{
	while (count--)
		cr_assert_neq(mmap(NULL, 1, PROT_EXEC, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
			      MAP_FAILED);
}

static size_t own_size(void)
{
	return test.band.by_cpu.items[test.cpu]->data_size;
}

Test(side_band, first_sizes)
{
	cr_expect_eq(side_band_first_size(16, false), 512 << 10);
	cr_expect_eq(side_band_first_size(256, false), 32 << 10);
	cr_expect_eq(side_band_first_size(1024, false), 32 << 10);
	cr_expect_eq(side_band_first_size(256, true), 512 << 10);
}

Test(side_band, a_ring_grows_before_it_is_full)
{
	u32 made = 0;

	open_or_skip();
	for (u32 burst = 50; burst <= 1600; made += burst, burst *= 2) {
		map_code(burst);
		for (int i = 0; i < 100 && side_band_read(&test.band, on_record, NULL); i++)
			;
	}
	cr_expect_eq(own_size(), 512 << 10);
	cr_expect_eq(test.seen.count, made);
}

Test(side_band, an_overflow_is_told_though_no_record_follows)
{
	open_or_skip();
	map_code(1000);
	for (int i = 0; i < 100 && own_size() == SMALL; i++)
		side_band_read(&test.band, on_record, NULL);
	cr_expect_lt(test.seen.count, 1000);
	cr_expect_geq(test.losses, 1);
}

Test(side_band, many_processes_grow_all_rings)
{
	open_or_skip();
	side_band_expect(&test.band, 32);
	for (u32 i = 0; i < 3 * test.band.all.count; i++)
		side_band_read(&test.band, on_record, NULL);
	array_for_each(ring, &test.band.all)
		cr_expect_geq((*ring)->data_size, 128 << 10);
}

Test(side_band, only_woken_rings_are_read)
{
	struct epoll_event event;

	open_or_skip();
	if (test.band.wakes_late)
		cr_skip_test("a real-time kernel's wake-ups come late");
	map_code(3);
	side_band_read_woken(&test.band, monotonic_ns(), on_record, NULL);
	cr_expect_eq(test.seen.count, 0);
	for (u32 i = 0; i < test.band.all.count && epoll_wait(test.band.epoll_fd, &event, 1, 0);
	     i++)
		side_band_note_wakeup(&test.band, event.data.u32 - 1);
	side_band_read_woken(&test.band, monotonic_ns(), on_record, NULL);
	cr_expect_eq(test.seen.count, 3);
}
