// SPDX-License-Identifier: GPL-2.0-or-later
/* Two processes pass a byte to and fro over pipes. */
#include <sys/wait.h>

#include "workload.h"

static FRAME void rally(int from, int to, int64_t rounds)
{
	int64_t start = wall_ns();
	char ball = 0;

	while (rounds-- > 0)
		CHECK(write(to, &ball, 1) == 1 && read(from, &ball, 1) == 1);
	tell("thread_ns", wall_ns() - start);
}

static FRAME void answer(int from, int to)
{
	int64_t start = wall_ns();

	for (char ball; read(from, &ball, 1) == 1;)
		CHECK(write(to, &ball, 1) == 1);
	tell("thread_ns", wall_ns() - start);
}

int main(int argc, char **argv)
{
	int there[2], back[2];

	need_arguments(argc, 1, "ROUNDS");
	CHECK(pipe(there) == 0 && pipe(back) == 0);
	if (fork() == 0) {
		close(there[1]);
		answer(there[0], back[1]);
		return 0;
	}
	int64_t start = wall_ns();

	rally(back[0], there[1], amount(argv[1], 1) / 2);
	int64_t half_time = wall_ns();

	rally(back[0], there[1], amount(argv[1], 1) / 2);
	tell("second_half_ns", wall_ns() - half_time);
	tell("wall_ns", wall_ns() - start);
	close(there[1]);
	CHECK(wait(NULL) > 0);
	return 0;
}
