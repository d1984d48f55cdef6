// SPDX-License-Identifier: GPL-2.0-or-later
/* Blocks in a system call that a function with a frame makes itself, as in a libc with frame pointers. */
#include <sys/syscall.h>

#include "workload.h"

static FRAME int64_t await_input(int64_t fd)
{
	char buffer[200];
	int64_t result = SYS_read;

	tell("ready", 1);
	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(fd), "S"(buffer), "d"(1)
			 : "rcx", "r11", "memory");
	return result;
}

int main(void)
{
	int never_written[2];

	CHECK(pipe(never_written) == 0);
	return await_input(never_written[0]) != 1;
}
