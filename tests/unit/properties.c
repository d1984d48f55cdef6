// SPDX-License-Identifier: GPL-2.0-or-later
/* The fuzzers' targets, on a few thousand seeded changes to a valid input. */
#include <criterion/criterion.h>

#include "../fuzz/targets.h"

TestSuite(properties, .timeout = 120);

static void check_changes(const char *name, const u8 *seed, size_t size, int rounds)
{
	const struct fuzz_target *target = find_fuzz_target(name);
	unsigned short state[3] = { 1, 2, 3 };
	size_t valid = target->run(seed, size);
	int different = 0;

	cr_assert_gt(valid, 0, "%s makes nothing of its valid input", name);
	while (rounds--) {
		size_t length = nrand48(state) % 8 ? size : 1 + nrand48(state) % size;
		u8 *bytes = xmemdup(seed, length);

		for (long changes = 1 + nrand48(state) % 4 + (long)size / 512; changes; changes--) {
			long value = nrand48(state) % 512;

			bytes[nrand48(state) % length] = value < 256 ? value :
							 value < 384 ? 0xff :
								       0;
		}
		different += target->run(bytes, length) != valid;
		free(bytes);
	}
	cr_assert_gt(different, 0, "no change reached %s", name);
}

static void check_own_seed(const char *name)
{
	const struct fuzz_target *target = find_fuzz_target(name);

	check_changes(name, target->seed, target->seed_size, 5000);
}

Test(properties, the_step_rises_and_reads_only_user_addresses)
{
	check_own_seed("step");
}

Test(properties, any_frame_program_gives_rows_that_the_module_takes)
{
	check_own_seed("cfi");
}

Test(properties, a_perf_map_reads_the_same_in_parts)
{
	check_own_seed("perf_map");
}

Test(properties, a_jitdump_reads_the_same_in_parts)
{
	check_own_seed("jitdump");
}

Test(properties, a_damaged_program_is_survived)
{
	static u8 program[1 << 20];
	FILE *file = fopen("/bin/true", "r");

	cr_assert(file);
	check_changes("elf", program, fread(program, 1, sizeof(program), file), 200);
	fclose(file);
}

static void check_interpreter(const char *program)
{
	size_t size;
	u8 *snapshot = walks_snapshot(program, runtimes_create(), &size);

	check_changes("interpreter", snapshot, size, 3000);
	free(snapshot);
}

Test(properties, a_damaged_python_is_walked_within_bounds)
{
	check_interpreter("/usr/bin/python3");
}

Test(properties, a_damaged_ruby_is_walked_within_bounds)
{
	check_interpreter("/usr/bin/ruby");
}

Test(properties, a_damaged_php_is_walked_within_bounds)
{
	check_interpreter("/usr/bin/php8.2");
}
