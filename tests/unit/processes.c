// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>
#include <malloc.h>

#include "process/binary.h"
#include "process/processes.h"

static struct binary first = { .dso.path = "/bin/a" }, second = { .dso.path = "/lib/b" };
static struct processes processes;

static void map(u32 pid, struct binary *binary, u64 start, u64 end, u64 time_ns)
{
	processes_map(&processes, pid,
		      &(struct mapping){
			      .start = start, .end = end, .from_ns = time_ns, .binary = binary });
}

static const struct mapping *at(u32 pid, u64 address, u64 time_ns)
{
	struct address_space *space = processes_find(&processes, pid, time_ns);
	struct code_range *range = space ? space_find_range(space, address, time_ns) : NULL;

	return range ? &range->mapping : NULL;
}

Test(processes, an_address_means_what_it_meant_then)
{
	map(1, &first, 0x1000, 0x5000, 10);
	map(1, &second, 0x2000, 0x3000, 20);

	cr_expect_null(at(1, 0x2800, 9));
	cr_expect_eq(at(1, 0x2800, 19)->binary, &first);
	cr_expect_eq(at(1, 0x2800, 20)->binary, &second);
	cr_expect_eq(at(1, 0x1800, 30)->binary, &first);
	cr_expect_eq(at(1, 0x4000, 30)->offset, 0x2000, "what is left keeps its place in the file");
}

Test(processes, a_child_inherits_until_it_execs)
{
	map(1, &first, 0x1000, 0x2000, 10);
	processes_fork(&processes, 1, 2, 20);
	map(1, &second, 0x1000, 0x2000, 25);
	processes_begin(&processes, 2, 30);

	cr_expect_null(at(2, 0x1000, 15));
	cr_expect_eq(at(2, 0x1000, 29)->binary, &first);
	cr_expect_null(at(2, 0x1000, 30));
}

Test(processes, hearing_of_a_mapping_again_changes_nothing)
{
	u64 version;

	map(1, &first, 0x1000, 0x2000, 10);
	version = processes_find(&processes, 1, 10)->version;
	map(1, &first, 0x1000, 0x2000, 20);
	cr_expect_eq(processes_find(&processes, 1, 20)->version, version);
	map(1, &second, 0x1000, 0x2000, 30);
	cr_expect_neq(processes_find(&processes, 1, 30)->version, version);
}

#define PAGE 0x1000ULL

Test(processes, notes_belong_to_one_process)
{
	struct address_space *parent, *child;
	struct code_range *range;

	map(1, &first, 0x1000, 0x2000, 10);
	parent = processes_find(&processes, 1, 10);
	range = space_find_range(parent, 0x1000, 10);
	space_notes(parent, range)->is_examined = true;
	processes_fork(&processes, 1, 2, 20);
	child = processes_find(&processes, 2, 20);
	cr_expect_not(space_notes(child, space_find_range(child, 0x1000, 20))->is_examined);

	for (u64 page = 2; page < 100; page++)
		map(1, &second, page * PAGE, (page + 1) * PAGE, 30);
	cr_expect_eq(space_find_range(parent, 0x1000, 30), range, "others do not move it");
	map(1, &second, 0x1000, 0x2000, 40);
	cr_expect(space_notes(parent, space_find_range(parent, 0x1000, 39))->is_examined);
	cr_expect_not(space_notes(parent, space_find_range(parent, 0x1000, 40))->is_examined);
	cr_expect_eq(at(2, 0x1000, 40)->until_ns, UINT64_MAX, "the child still has it");
}

static size_t bytes_for_a_fork(u32 parent, u64 mappings)
{
	size_t before;

	for (u64 page = 0; page < mappings; page++)
		map(parent, &first, 2 * page * PAGE, (2 * page + 1) * PAGE, 10);
	before = mallinfo2().uordblks;
	for (u32 child = parent + 1; child <= parent + 100; child++) {
		processes_fork(&processes, parent, child, 20);
		map(child, &second, 0, PAGE, 30);
	}
	return (mallinfo2().uordblks - before) / 100;
}

Test(processes, a_fork_copies_no_mappings)
{
	size_t few = bytes_for_a_fork(1000, 10), many = bytes_for_a_fork(2000, 50000);

	if (!few)
		cr_skip_test("this allocator keeps no count");
	cr_expect_leq(many, 2 * few, "%zu bytes with 50,000 mappings, and %zu with 10", many, few);
}

static bool count_range(void *count, const struct code_range *range)
{
	++*(u64 *)count;
	return range->mapping.binary == &first;
}

Test(processes, what_is_shared_is_asked_once)
{
	u64 count = 0;
	struct range_poll poll = { RANGES_ARE_KEPT, 1, count_range, &count };

	bytes_for_a_fork(1000, 5000);
	for (u32 child = 2001; child <= 2100; child++) {
		processes_fork(&processes, 1000, child, 20);
		map(child, &first, PAGE, 2 * PAGE, 30);
		cr_assert(range_tree_all(processes_find(&processes, child, 30)->ranges, &poll));
	}
	cr_expect_geq(count, 5000 + 100);
	cr_expect_leq(count, 5000 + 100 * 20);
	cr_expect_not(range_tree_all(processes_find(&processes, 1001, 30)->ranges, &poll));
}

#define FAMILY 8
#define PAGES 64
#define STEPS 2000

static void ignore(void *context, u32 pid)
{
	(void)context;
	(void)pid;
}

/* The model holds each page's offset in the file, plus 1, for each process after each step. */
Test(processes, a_family_agrees_with_a_model)
{
	static u64 model[STEPS][FAMILY][PAGES];
	unsigned int seed = 1;

	for (u64 now = 1; now < STEPS; now++) {
		u32 pid = rand_r(&seed) % FAMILY, parent = rand_r(&seed) % FAMILY;
		u64 start = rand_r(&seed) % PAGES, horizon = now > 300 ? now - 300 : 0;
		u64 end = min_u64(start + 1 + rand_r(&seed) % (now % 10 ? 2 : 20), PAGES);

		memcpy(model[now], model[now - 1], sizeof(*model));
		if (now % 50 == 0 && pid != parent) {
			processes_fork(&processes, parent, pid, now);
			memcpy(model[now][pid], model[now][parent], sizeof(**model));
			processes_collect(&processes, horizon, now, ignore, NULL);
			continue;
		}
		processes_map(&processes, pid,
			      &(struct mapping){ start * PAGE, end * PAGE, now * PAGES * PAGE, now,
						 .binary = &first });
		for (u64 page = start; page < end; page++)
			model[now][pid][page] = (now * PAGES + page - start) * PAGE + 1;
		for (u64 i = 0; i < FAMILY * (u64)PAGES; i++) {
			u64 then = i % 3 ? now : horizon + rand_r(&seed) % (now - horizon);
			u64 address = i / FAMILY * PAGE;
			const struct mapping *found = at(i % FAMILY, address, then);

			if ((found ? found->offset + address - found->start + 1 : 0) !=
			    model[then][i % FAMILY][i / FAMILY])
				cr_assert_fail("step %lu, asked of time %lu", now, then);
		}
	}
	processes_free(&processes);
}
