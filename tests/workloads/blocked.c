// SPDX-License-Identifier: GPL-2.0-or-later
/* That many threads, the main one among them, block in read() for ever. */
#include "workload.h"

static int never_written[2];

static FRAME void *await_input(void *unused)
{
	char byte;

	CHECK(read(never_written[0], &byte, 1) == 1);
	return unused;
}

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "THREADS");
	CHECK(pipe(never_written) == 0);
	for (int64_t left = amount(argv[1], 1); left > 1; left--)
		start_thread(await_input, NULL);
	tell("ready", 1);
	await_input(NULL);
	return 1;
}
