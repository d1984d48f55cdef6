// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * "target" starts short-lived children and prints their PIDs. "stranger" reads those, and starts a
 * child of its own under each.
 */
#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

static FRAME void target_work(void)
{
	burn(10 * MS);
}

static FRAME void stranger_work(void)
{
	burn(5 * MS);
}

static void be_target(long count)
{
	while (count--) {
		pid_t child = fork();

		if (!child) {
			target_work();
			_exit(0);
		}
		CHECK(waitpid(child, NULL, 0) == child);
		dprintf(STDOUT_FILENO, "%d\n", child);
	}
}

static void be_stranger(void)
{
	int64_t reused = 0;
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		pid_t pid = (pid_t)strtol(line, NULL, 10);
		struct clone_args args = { .exit_signal = SIGCHLD,
					   .set_tid = (uintptr_t)&pid,
					   .set_tid_size = 1 };
		long child = syscall(SYS_clone3, &args, sizeof(args));

		if (!child) {
			stranger_work();
			_exit(0);
		}
		reused += child == pid && waitpid(pid, NULL, 0) == pid;
	}
	tell("reused", reused);
}

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "COUNT | stranger");
	if (strcmp(argv[1], "stranger") != 0)
		be_target(strtol(argv[1], NULL, 10));
	else
		be_stranger();
	return 0;
}
