// SPDX-License-Identifier: GPL-2.0-or-later
/* Takes turns in a PLT stub, the vdso, and a library's function that has no symbol. */
#include "timed.h"

int tiny(int value);
void exported(void);

static FRAME void through_stub(void)
{
	for (int i = 0; i < 100000;) {
		i = tiny(i);
		/* Rounds of one length could fall in step with an emulated timer's grain. */
		if (i & 4)
			__asm__ volatile("nop");
	}
}

static FRAME void in_vdso(void)
{
	for (int i = 0; i < 5000; i++)
		read_clock(CLOCK_MONOTONIC_COARSE);
}

int main(int argc, char **argv)
{
	for (int64_t end = start_clock(argc, argv); cpu_ns() < end;) {
		through_stub();
		in_vdso();
		exported();
	}
	return 0;
}
