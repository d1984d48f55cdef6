// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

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
