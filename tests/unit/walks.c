// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's walks of interpreter stacks, on real interpreters whose stacks are known. */
#include "../host/walks.h"

#include <criterion/criterion.h>
#include <stdio.h>

#include "runtimes/codes.h"

TestSuite(walks, .timeout = 120);

static struct runtimes *runtimes;
static struct codes codes;
static struct interp_stack stack;
static u8 *snapshot;
static size_t size;

static void park(const char *program)
{
	runtimes = runtimes_create();
	snapshot = walks_snapshot(program, runtimes, &size);
}

/* Returns the frames from the root, as "name:line;" each. */
static const char *walk(u32 max_depth)
{
	static char text[4096];
	struct runtime_instance instance;
	char *end = text;

	*text = '\0';
	stack.section = walks_run(snapshot, size, max_depth, HRS_MAX_INTERP_BYTES, 1ULL << 40);
	cr_assert(stack.section && runtimes_find(runtimes, stack.section, &instance));
	cr_assert(codes_read_stack(&codes, instance.runtime->language, 0, &stack));
	for (u32 i = stack.nr_frames; i--;) {
		const struct code *code = codes_find(&codes, stack.frames[i].code);

		cr_assert(code);
		end += sprintf(end, "%.100s:%u;", code->name,
			       instance.runtime->language->line_at(instance.runtime, code,
								   stack.frames[i].position));
	}
	return text;
}

static void expect_the_same_in_slices(void)
{
	const struct hrs_interp_stack *section;
	struct hrs_interp_stack *sliced;
	u32 count = 0;

	while (!(section = walks_run_in_slices(snapshot, size, count, 1ULL << 41)))
		count++;
	cr_assert_gt(count, section->nr_frames);
	sliced = xmemdup(section, section->size);
	section = walks_run(snapshot, size, 100, HRS_MAX_INTERP_BYTES, 1ULL << 41);
	cr_assert_eq(sliced->size, section->size);
	cr_assert_arr_eq(sliced, section, section->size);
	free(sliced);
}

/* No function is on the stack twice. */
static void expect_distinct_keys(void)
{
	for (u64 round = 1; round <= 200; round++) {
		const struct hrs_interp_stack *section =
			walks_run(snapshot, size, 100, HRS_MAX_INTERP_BYTES, hash_u64(round));
		const struct hrs_interp_frame *frames = (const void *)(section + 1);

		cr_assert_gt(section->nr_frames, 26);
		for (u32 i = 0; i < section->nr_frames; i++) {
			for (u32 inner = 0; inner < i; inner++)
				cr_assert_neq(frames[i].code, frames[inner].code);
		}
	}
}

static void expect_stack(const char *wanted)
{
	const char *frames = walk(100);

	cr_assert(strstr(frames, wanted), "%s", frames);
	cr_assert_eq(stack.section->outcome, HRS_INTERP_WHOLE);
	cr_assert(stack.section->flags & HRS_INTERP_DEFINES);

	/* A code is defined once, and keeps its key. */
	cr_assert(strstr(walk(100), wanted));
	cr_assert_not(stack.section->flags & HRS_INTERP_DEFINES);

	walk(2);
	cr_assert_eq(stack.section->outcome, HRS_INTERP_CUT);
	cr_assert_eq(stack.nr_frames, 2);
	expect_the_same_in_slices();
}

static void expect_parked_thread(void)
{
	char name[MAX_UTF8_BYTES];

	walk(100);
	cr_assert(stack.thread_name);
	bytes_to_utf8(stack.thread_name, name);
	cr_assert_str_eq(name, "parked");
	cr_assert_not(stack.section->flags & (HRS_INTERP_HOLDS_LOCK | HRS_INTERP_AWAITS_LOCK));

	((struct snapshot_head *)snapshot)->thread_pointer += 4096;
	cr_assert_str_eq(walk(100), "");
	cr_assert_eq(stack.section->outcome, HRS_INTERP_NO_THREAD);
}

Test(walks, python)
{
	park("/usr/bin/python3");
	expect_stack(";outer:3;inner:5;");
	expect_distinct_keys();
	expect_parked_thread();
}

Test(walks, ruby)
{
	park("/usr/bin/ruby");
	expect_stack("Object#y:25;Object#z:26;Object#outer:3;Object#inner:6;");
	expect_distinct_keys();
	expect_parked_thread();
}

Test(walks, php)
{
	park("/usr/bin/php8.2");
	expect_stack("y:25;z:26;Parked::outer:1;delegates:2;inner:4;fread:0;");
	expect_distinct_keys();
}
