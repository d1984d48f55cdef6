// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "process/blocking_job.h"
#include "process/target_file.h"

Test(target_file, no_path_leads_out_of_the_root)
{
	char folder[] = "/tmp/hrsample-XXXXXX", outside[64];
	struct stat status;

	cr_assert(mkdtemp(folder) && !chdir(folder) && !mkdir("root", 0700));
	snprintf(outside, sizeof(outside), "%s/outside", folder);
	close(creat("outside", 0600));
	close(creat("root/inside", 0600));
	cr_assert(!symlink(outside, "root/absolute") && !symlink("../outside", "root/relative") &&
		  !symlink("/inside", "root/own"));

	int root = target_open_directory(AT_FDCWD, "root");

	cr_expect_geq(target_open_file(root, "/own", &status), 0);
	cr_expect_lt(target_open_file(root, "/absolute", &status), 0);
	cr_expect_lt(target_open_file(root, "/relative", &status), 0);
	cr_expect_lt(target_open_file(root, "/../outside", &status), 0);

	static const char *const made[] = { "root/absolute", "root/relative", "root/own",
					    "root/inside",   "root",	      "outside" };

	for (size_t i = 0; i < ARRAY_SIZE(made); i++)
		remove(made[i]);
	remove(folder);
}

static int gate[2];

static void wait_at_gate(struct blocking_job *job)
{
	char byte;

	(void)job;
	while (read(gate[0], &byte, 1) < 0)
		;
}

static void do_nothing(struct blocking_job *job)
{
	(void)job;
}

Test(target_file, a_stuck_job_holds_up_only_its_queue, .timeout = 60)
{
	struct blocking_job stuck = { .run = wait_at_gate, .queue = 1 };
	struct blocking_job behind = { .run = do_nothing, .queue = 1 },
			    beside = { .run = do_nothing, .queue = 2 };

	cr_assert_eq(pipe(gate), 0);
	blocking_job_start(&stuck);
	blocking_job_start(&behind);
	blocking_job_start(&beside);
	cr_assert(blocking_job_wait(&beside, 20 * NS_PER_SEC));
	cr_assert_not(blocking_job_wait(&behind, 50 * NS_PER_MS));
	cr_assert_not(blocking_job_cancel(&stuck));
	cr_assert_eq(write(gate[1], "", 1), 1);
	cr_assert(blocking_job_wait(&behind, 20 * NS_PER_SEC));
}
