// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/moved_code.h"
#include "process/procfs.h"

#define PAGE 4096
#define RX (PROT_READ | PROT_EXEC)

/* Each test moves the code of a library in its own process, which it never calls. */
static struct {
	struct processes processes;
	struct binaries *binaries;
	u8 *function, *start;
	size_t size;
	u64 offset; /* of the function */
} test;

static void find_code(void *unused, const struct mapping_report *report)
{
	u64 address = (uintptr_t)test.function;

	(void)unused;
	if (address < report->start || address >= report->end)
		return;
	test.start = (u8 *)report->start;
	test.size = report->end - report->start;
	test.offset = address - report->start + report->offset;
}

static void set_up(void)
{
	test.binaries = binaries_create();
	test.function = dlsym(dlopen("libz.so.1", RTLD_NOW), "inflate");
	procfs_read_mappings(getpid(), find_code, NULL);
	cr_assert_gt(test.size, 8 * PAGE);
}

TestSuite(moved_code, .init = set_up, .timeout = 60);

static void tell(u8 *start, size_t size)
{
	processes_map(&test.processes, getpid(),
		      &(struct mapping){ .start = (uintptr_t)start,
					 .end = (uintptr_t)start + size,
					 .from_ns = monotonic_ns() });
}

static void add_mapping(void *unused, const struct mapping_report *report)
{
	(void)unused;
	processes_map(&test.processes, getpid(),
		      &(struct mapping){ report->start, report->end, report->offset,
					 .binary = binaries_get(test.binaries, report) });
}

static void attach(void)
{
	procfs_read_mappings(getpid(), add_mapping, NULL);
}

/* With a descriptor, the copy is in that file. */
static u8 *copy_of(const u8 *code, size_t size, int fd)
{
	u8 *copy = mmap(NULL, size, RX | PROT_WRITE,
			fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	cr_assert_neq(copy, MAP_FAILED);
	return memcpy(copy, code, size);
}

static void put_in_place(u8 *copy, u8 *start, size_t size)
{
	cr_assert_eq(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start), start);
}

static u8 *page_of_function(void)
{
	return test.function - (uintptr_t)test.function % PAGE;
}

/* As the pipeline does for a sample: the offset in the library, or 0 for other code. */
static u64 offset_at(const u8 *address)
{
	u64 now = monotonic_ns();
	struct address_space *space = processes_find(&test.processes, getpid(), now);

	if (moved_code_is_due(space))
		moved_code_find(&test.processes, space, test.binaries);

	const struct code_range *range = space_find_range(space, (uintptr_t)address, now);

	cr_assert(range);
	if (!range->mapping.binary || !strstr(range->mapping.binary->dso.path, "libz."))
		return 0;
	return (uintptr_t)address - range->mapping.start + range->mapping.offset;
}

Test(moved_code, all_of_it_before_attaching)
{
	put_in_place(copy_of(test.start, test.size, -1), test.start, test.size);
	attach();
	cr_assert_eq(offset_at(test.function), test.offset);
	processes_keep_binaries(&test.processes, monotonic_ns());
	cr_assert_eq(offset_at(test.function), test.offset);
}

Test(moved_code, into_another_file)
{
	int fd = memfd_create("huge", 0);

	cr_assert_eq(ftruncate(fd, (off_t)test.size), 0);
	put_in_place(copy_of(test.start, test.size, fd), test.start, test.size);
	attach();
	cr_assert_eq(offset_at(test.function), test.offset);
}

Test(moved_code, filled_after_it_was_mapped)
{
	u8 *page = page_of_function(), *copy = copy_of(page, PAGE, -1);

	attach();
	cr_assert_eq(
		mmap(page, PAGE, RX | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
		page);
	tell(page, PAGE);
	cr_assert_eq(offset_at(test.function), 0);
	memcpy(page, copy, PAGE);
	cr_assert_eq(offset_at(test.function), test.offset);
}

Test(moved_code, a_page_that_differs_is_not_the_files)
{
	attach();
	cr_assert_eq(offset_at(test.function), test.offset);

	u8 *copy = copy_of(test.start, test.size, -1);

	tell(copy, test.size);
	copy[test.function - test.start] ^= 1;
	put_in_place(copy, test.start, test.size);
	cr_assert_eq(offset_at(test.function), 0);
	cr_assert_eq(offset_at(test.function - PAGE), test.offset - PAGE);
	cr_assert_eq(offset_at(test.function + PAGE), test.offset + PAGE);
}
