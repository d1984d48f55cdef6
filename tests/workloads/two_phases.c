// SPDX-License-Identifier: GPL-2.0-or-later
/* Two phases of equal length. It stops its parent, the recorder, for the middle half of the second. */
#include <signal.h>
#include <sys/prctl.h>

#include "workload.h"

static FRAME void first_phase(int64_t ns)
{
	burn(ns);
}

static FRAME void second_phase(int64_t ns, pid_t other)
{
	burn(ns / 4);
	CHECK(kill(other, SIGSTOP) == 0);
	for (int64_t end = wall_ns() + ns / 2; wall_ns() < end; nap(10 * US))
		burn(MS);
	CHECK(kill(other, SIGCONT) == 0);
	burn(ns / 4);
}

int main(int argc, char **argv)
{
	int64_t start = wall_ns();

	need_arguments(argc, 1, "SECONDS-A-PHASE");
	/* A sampling interrupt would end a nap that has slack, and so begin each burst. */
	CHECK(prctl(PR_SET_TIMERSLACK, 1) == 0);
	first_phase(amount(argv[1], SECOND));
	second_phase(amount(argv[1], SECOND), getppid());
	tell("cpu_ns", cpu_ns());
	tell("wall_ns", wall_ns() - start);
	return 0;
}
