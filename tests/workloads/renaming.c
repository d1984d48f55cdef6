// SPDX-License-Identifier: GPL-2.0-or-later
/* Workers that take their name late, on either CPU; the last only once all of its work is done. */
#include <sched.h>

#include "workload.h"

#define WORKERS 16

static void *work(void *argument)
{
	int number = *(int *)argument;
	cpu_set_t cpus;

	burn(6 * MS);
	CPU_ZERO(&cpus);
	CPU_SET(number % 2, &cpus);
	CHECK(sched_setaffinity(0, sizeof(cpus), &cpus) == 0);
	name_thread("worker");
	if (number)
		burn(30 * MS);
	return NULL;
}

int main(void)
{
	for (int number = WORKERS; number--;)
		pthread_join(start_thread(work, &number), NULL);
	return 0;
}
