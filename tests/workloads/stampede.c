// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Waits for a line, and then uses every CPU for that many seconds of CPU time each. For each
 * character of the line, the first thread works that long beforehand.
 *
 * roam: one thread goes round them, and naps on each.
 * start: a thread is started on each.
 * wake: those threads were there before, and are woken together.
 */
#include <sched.h>

#include "workload.h"

#define STAY_NS (4 * MS)

static pthread_barrier_t gate;
static int64_t length_ns;

static void move_to(int64_t cpu)
{
	cpu_set_t one = { 0 };

	CPU_SET(cpu, &one);
	CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
}

static FRAME void work(int64_t ns)
{
	burn(ns);
}

static FRAME void roam(int64_t cpus)
{
	for (int64_t stay = 0; stay < length_ns / STAY_NS * cpus; stay++) {
		move_to(stay % cpus);
		work(STAY_NS);
		nap(STAY_NS / 4);
	}
}

static FRAME void *run(void *cpu)
{
	move_to((intptr_t)cpu);
	work(length_ns);
	return NULL;
}

static FRAME void *wait_and_run(void *cpu)
{
	pthread_barrier_wait(&gate);
	return run(cpu);
}

static void await_line(void)
{
	tell("ready", 1);
	while (getchar() > '\n') {
		work(length_ns);
		tell("warm", 1);
	}
}

int main(int argc, char **argv)
{
	int64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	pthread_t threads[CPU_SETSIZE];
	bool wakes;

	need_arguments(argc, 2, "roam|start|wake SECONDS");
	length_ns = amount(argv[2], SECOND);
	wakes = !strcmp(argv[1], "wake");
	pthread_barrier_init(&gate, NULL, cpus + 1);
	if (!wakes)
		await_line();
	if (!strcmp(argv[1], "roam")) {
		roam(cpus);
		cpus = 0;
	}
	for (intptr_t cpu = 0; cpu < cpus; cpu++)
		threads[cpu] = start_thread(wakes ? wait_and_run : run, (void *)cpu);
	if (wakes) {
		await_line();
		pthread_barrier_wait(&gate);
	}
	while (cpus--)
		pthread_join(threads[cpus], NULL);
	tell("done", 1);
	await_line();
}
