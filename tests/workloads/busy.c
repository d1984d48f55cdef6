// SPDX-License-Identifier: GPL-2.0-or-later
/* A busy loop. */
#include "workload.h"

static FRAME void work(int64_t ns)
{
	burn(ns);
}

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "SECONDS");
	work(amount(argv[1], SECOND));
	tell("cpu_ns", cpu_ns());
	return 0;
}
