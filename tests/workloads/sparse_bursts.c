// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A process that runs 10 us each millisecond, and a bystander that takes all other time of the CPU.
 * Whatever the bystander loses to a recording is its cost. It prints the first one's PID, and then
 * does a round for each line of its input.
 */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "workload.h"

#define LAP_NS (2 * US)

static FRAME void burst(void)
{
	spin(10 * US);
}

static _Noreturn void burst_for_ever(void)
{
	int64_t next = wall_ns();

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	CHECK(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) == 0);
	for (;;) {
		next += MS;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ next / SECOND, next % SECOND }, NULL);
		burst();
	}
}

int main(int argc, char **argv)
{
	char name[32], key[64];
	pid_t target = fork();

	need_arguments(argc, 1, "SECONDS-A-ROUND");
	if (!target)
		burst_for_ever();
	tell("target", target);
	while (scanf("%31s", name) == 1) {
		int64_t laps = amount(argv[1], SECOND) / LAP_NS, start = wall_ns();

		while (laps--)
			spin(LAP_NS);
		snprintf(key, sizeof(key), "%s_ns", name);
		tell(key, wall_ns() - start);
	}
	return 0;
}
