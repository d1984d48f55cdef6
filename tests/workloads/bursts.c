// SPDX-License-Identifier: GPL-2.0-or-later
/* Works and sleeps by turns. */
#include "workload.h"

static FRAME void work(int64_t ns)
{
	burn(ns);
}

static FRAME int64_t rest(int64_t ns)
{
	return nap(ns);
}

int main(int argc, char **argv)
{
	int64_t start = wall_ns(), rest_ns = 0;

	need_arguments(argc, 3, "WORK-MICROSECONDS SLEEP-MICROSECONDS SECONDS");
	int64_t work_length = amount(argv[1], US), rest_length = amount(argv[2], US);

	for (int64_t end = start + amount(argv[3], SECOND); wall_ns() < end;) {
		work(work_length);
		rest_ns += rest(rest_length);
	}
	tell("rest_ns", rest_ns);
	tell("wall_ns", wall_ns() - start);
	tell("cpu_ns", cpu_ns());
	return 0;
}
