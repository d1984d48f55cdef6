/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "../workloads/workload.h"

/*
 * Says "ready", then gives the CPU time at which to stop: after that many seconds, counted from when
 * standard input ends or has a line, if the argument after them is "wait".
 */
static inline int64_t start_clock(int argc, char **argv)
{
	need_arguments(argc, 1, "SECONDS [wait]");
	tell("ready", getpid());
	if (argc > 2 && !strcmp(argv[argc - 1], "wait"))
		getchar();
	return cpu_ns() + amount(argv[1], SECOND);
}

/* No call and no inlined function: all of its time is the caller's own. */
#define WORK()                                                \
	for (volatile int round = 0; round < 200000; round++) \
		;
