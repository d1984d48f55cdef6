// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a command many times, one after another. */
#include <sys/wait.h>

#include "workload.h"

int main(int argc, char **argv)
{
	need_arguments(argc, 2, "COUNT COMMAND...");
	for (int64_t left = amount(argv[1], 1); left > 0; left--) {
		pid_t child = fork();
		int status;

		if (child == 0)
			CHECK(execvp(argv[2], argv + 2) == 0);
		CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
	}
	return 0;
}
