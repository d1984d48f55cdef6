// SPDX-License-Identifier: GPL-2.0-or-later
/* Uses hog.ko: half of its time with interrupts off, or all of it with its memory map locked. */
#include <fcntl.h>

#include "workload.h"

#define PARAMETERS "/sys/module/hog/parameters/"

static FRAME int64_t with_interrupts_off(int fd)
{
	int64_t start = cpu_ns();

	CHECK(write(fd, "5000", 4) == 4);
	return cpu_ns() - start;
}

static FRAME void with_interrupts_on(void)
{
	burn(5 * MS);
}

static FRAME void *spin_for_ever(void *unused)
{
	for (;;)
		spin(MS);
	return unused;
}

int main(int argc, char **argv)
{
	int64_t start = wall_ns(), off_ns = 0;
	int fd;

	need_arguments(argc, 2, "interrupts ROUNDS | memory_map MILLISECONDS");
	if (!strcmp(argv[1], "memory_map")) {
		CHECK((fd = open(PARAMETERS "memory_map_ms", O_WRONLY)) >= 0);
		start_thread(spin_for_ever, NULL);
		nap(10 * MS);
		tell("ready", 1);
		CHECK(write(fd, argv[2], strlen(argv[2])) > 0);
		return 0;
	}
	CHECK((fd = open(PARAMETERS "interrupts_us", O_WRONLY)) >= 0);
	for (int64_t left = amount(argv[2], 1); left > 0; left--) {
		off_ns += with_interrupts_off(fd);
		with_interrupts_on();
	}
	tell("off_ns", off_ns);
	tell("wall_ns", wall_ns() - start);
	return 0;
}
