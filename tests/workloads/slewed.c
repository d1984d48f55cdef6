// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs and sleeps by turns while the clock is slewed by 8%, as chrony may do. */
#include <sys/timex.h>

#include "workload.h"

static void set_tick(long us)
{
	CHECK(adjtimex(&(struct timex){ .modes = ADJ_TICK, .tick = us }) >= 0);
}

int main(void)
{
	int64_t ran_ns = 0;

	set_tick(10800);
	for (int round = 0; round < 1000; round++) {
		int64_t start = wall_ns();

		while (wall_ns() < start + 800 * US)
			spin(10 * US);
		ran_ns += wall_ns() - start;
		nap(1500 * US);
	}
	set_tick(10000);
	tell("ran_ns", ran_ns);
	return 0;
}
