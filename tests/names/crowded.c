// SPDX-License-Identifier: GPL-2.0-or-later
/* crowded SECONDS wait: runs among 60,000 executable mappings of its own file. */
#include <fcntl.h>
#include <sys/mman.h>

#include "timed.h"

static FRAME void among_mappings(void)
{
	WORK()
}

int main(int argc, char **argv)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	for (int i = 0; i < 60000; i++)
		CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED);
	for (int64_t end = start_clock(argc, argv); cpu_ns() < end;)
		among_mappings();
	return 0;
}
