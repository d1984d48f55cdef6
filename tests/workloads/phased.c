// SPDX-License-Identifier: GPL-2.0-or-later
/* A function that takes the first tenth of each millisecond on the clock that the sampler uses. */
#include "workload.h"

INLINE void run_until(int64_t end)
{
	for (int64_t left; (left = end - wall_ns()) > 0;)
		spin(left / 2 < 20 * US ? left / 2 : 20 * US);
}

static FRAME void first_tenth(int64_t start)
{
	run_until(start + MS / 10);
}

static FRAME void the_rest(int64_t start)
{
	run_until(start + MS);
}

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "SECONDS");
	for (int64_t end = wall_ns() + amount(argv[1], SECOND), now; (now = wall_ns()) < end;) {
		first_tenth(now - now % MS);
		the_rest(now - now % MS);
	}
	return 0;
}
