// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "symbols/kallsyms.h"

static int list;

static struct kallsyms *open_list(const char *text)
{
	char path[40];

	list = memfd_create("kallsyms", 0);
	dprintf(list, "%s", text);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", list);
	return kallsyms_open(path);
}

static const char *name_at(struct kallsyms *kallsyms, u64 address, const char *owner)
{
	struct kernel_symbol symbol;

	return kallsyms_find(kallsyms, address, monotonic_ns(), owner, &symbol) ? symbol.name : "";
}

Test(kallsyms, names_aliases_and_modules)
{
	struct kallsyms *kallsyms = open_list("ffffffff81000000 T _stext\n"
					      "ffffffff81000000 T startup_64\n"
					      "ffffffff81000100 t tcp_ack.isra.0.cold\n"
					      "ffffffff81000200 T __sched_text_start\n"
					      "ffffffff81000200 t __schedule\n"
					      "ffffffff81000300 T _etext\n"
					      "ffffffff82000000 D some_data\n"
					      "ffffffffc0002000 t b_work.part.0\t[b]\n"
					      "ffffffffc0001000 t a_work\t[a]\n");

	cr_assert_str_eq(name_at(kallsyms, 0xffffffff81000010, ""), "startup_64");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffff810001ff, ""), "tcp_ack");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffff81000200, ""), "__schedule");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffff81000310, ""), "");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffff82000010, ""), "");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffffc0001010, "a"), "a_work");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffffc0002010, "b"), "b_work");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffffc0003010, "late"), "");
	dprintf(list, "ffffffffc0003000 t late_work\t[late]\n");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffffc0003010, "late"), "late_work");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffff810001ff, ""), "tcp_ack");
	kallsyms_close(kallsyms);
}

Test(kallsyms, no_lookup_reads_again_what_was_read_ahead)
{
	struct kallsyms *kallsyms = open_list("ffffffff81000000 T startup_64\n"
					      "ffffffffc0002000 t b_work\t[b]\n"
					      "ffffffffc0001000 t a_work\t[a]\n");
	struct kernel_symbol symbol;

	kallsyms_read_all(kallsyms);
	cr_assert_eq(ftruncate(list, 0), 0);
	cr_assert(kallsyms_find(kallsyms, 0xffffffffc0001010, 0, NULL, &symbol));
	cr_assert_str_eq(symbol.name, "a_work");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffff81000010, ""), "startup_64");
	kallsyms_close(kallsyms);
}

static u64 loaded_ns;

/* Each half of the image is more than a pipe holds, so the reader is at work when the module comes. */
static void *list_with_a_late_module(void *unused)
{
	for (int i = 0; i < 20000; i++) {
		if (i == 10000)
			loaded_ns = monotonic_ns();
		dprintf(list, "ffffffff81%06x t function\n", i);
	}
	dprintf(list, "ffffffffc0001000 t late_work\t[late]\n");
	close(list);
	return unused;
}

Test(kallsyms, one_reading_serves_a_module_that_came_during_it)
{
	struct kernel_symbol symbol;
	pthread_t thread;
	char path[40];
	int ends[2];

	/* A pipe cannot be read a second time, like the symbols of a module that is gone. */
	cr_assert_eq(pipe(ends), 0);
	list = ends[1];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	pthread_create(&thread, NULL, list_with_a_late_module, NULL);

	struct kallsyms *kallsyms = kallsyms_open(path);

	kallsyms_read_all(kallsyms);
	pthread_join(thread, NULL);
	cr_assert(kallsyms_find(kallsyms, 0xffffffffc0001010, loaded_ns, "late", &symbol));
	cr_assert_str_eq(symbol.name, "late_work");
	kallsyms_close(kallsyms);
}

Test(kallsyms, code_after_a_modules_last_function)
{
	struct kallsyms *kallsyms = open_list("ffffffff81000000 T startup_64\n"
					      "ffffffffc0001000 t a_work\t[a]\n"
					      "ffffffffc0002c80 t a_exit\t[a]\n"
					      "ffffffffc0005000 t b_exit\t[b]\n"
					      "ffffffffc0008000 d b_data\t[b]\n");

	cr_assert_str_eq(name_at(kallsyms, 0xffffffffc0002010, "a"), "a_work");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffffc0002c90, "a"), "a_exit");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffffc0003010, "a"), "");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffffc0006010, "b"), "");
	kallsyms_close(kallsyms);
}

Test(kallsyms, modules_of_a_kernel_that_cannot_be_moved)
{
	struct kallsyms *kallsyms = open_list("0000000000001000 A cpu_number\n"
					      "ffffffff81000000 T startup_64\n");

	cr_assert_not(kallsyms_is_loadable(kallsyms, 0xffffffff81000010));
	cr_assert(kallsyms_is_loadable(kallsyms, 0xffffffffa0001010));
	cr_assert_str_eq(name_at(kallsyms, 0xffffffffa0001010, "late"), "");
	dprintf(list, "ffffffffa0001000 t late_work\t[late]\n");
	cr_assert_str_eq(name_at(kallsyms, 0xffffffffa0001010, "late"), "late_work");
	kallsyms_close(kallsyms);
}

Test(kallsyms, an_image_where_such_modules_would_be)
{
	struct kallsyms *kallsyms = open_list("ffffffff9fe00000 T startup_64\n"
					      "ffffffffa0001000 T schedule\n");

	cr_assert_not(kallsyms_is_loadable(kallsyms, 0xffffffffa0001010));
	cr_assert(kallsyms_is_loadable(kallsyms, 0xffffffffc0000000));
	cr_assert_str_eq(name_at(kallsyms, 0xffffffffa0001010, ""), "schedule");
	kallsyms_close(kallsyms);
}

Test(kallsyms, lines_across_blocks)
{
	struct kallsyms *kallsyms = open_list("ffffffff81000000 T first\n");
	char expected[32];

	for (u64 i = 1; i < 30000; i++)
		dprintf(list, "%lx t function_%lu\n", 0xffffffff81000000 + 16 * i, i);
	for (u64 i = 1; i < 30000; i++) {
		snprintf(expected, sizeof(expected), "function_%lu", i);
		cr_assert_str_eq(name_at(kallsyms, 0xffffffff81000007 + 16 * i, ""), expected);
	}
	kallsyms_close(kallsyms);
}

Test(kallsyms, hidden_addresses)
{
	cr_assert_null(open_list("0000000000000000 T _stext\n0000000000000000 T schedule\n"));
}
