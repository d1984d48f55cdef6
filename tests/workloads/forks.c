// SPDX-License-Identifier: GPL-2.0-or-later
/* A process with that many mappings of code forks children that exit at once. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

int main(int argc, char **argv)
{
	int self = open("/proc/self/exe", O_RDONLY);

	need_arguments(argc, 2, "MAPPINGS FORKS");
	for (int64_t left = amount(argv[1], 1); left; left--)
		CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 0) != MAP_FAILED);
	for (int64_t left = amount(argv[2], 1); left; left--) {
		if (!fork())
			_exit(0);
		CHECK(wait(NULL) > 0);
	}
	tell("cpu_ns", cpu_ns());
}
