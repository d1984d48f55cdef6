// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Threads that never return to their outer frames, so that NUMA balancing keeps those pages. One
 * runs, and two sleep, one of them on a huge page. At SIGUSR1 the sleepers touch their stacks.
 */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "workload.h"

#define HUGE_PAGE (2UL << 20)
#define DEPTH 30

static pthread_barrier_t end;

static FRAME void running(void)
{
	for (;;)
		spin(MS);
}

static FRAME void sleeping(void)
{
	pthread_barrier_wait(&end);
}

static FRAME void down(int depth, void (*innermost)(void))
{
	volatile char pad[2048];

	pad[0] = 1;
	if (depth)
		down(depth - 1, innermost);
	else
		innermost();
	pad[1] = pad[0];
}

static int64_t faults(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt;
}

static FRAME void *worker(void *name)
{
	name_thread(name);
	down(DEPTH, sleeping);

	int64_t first = faults();

	down(DEPTH, strcmp(name, "runner") ? sleeping : running);
	tell(name, faults() - first);
	return NULL;
}

static void *stand_in_for_runner(void *unused)
{
	sleeping();
	return unused;
}

int main(void)
{
	char *area = aligned_alloc(HUGE_PAGE, 2 * HUGE_PAGE);
	pthread_attr_t on_huge_page;
	pthread_t huge, small;
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	pthread_barrier_init(&end, NULL, 4);
	CHECK(area && madvise(area, 2 * HUGE_PAGE, MADV_HUGEPAGE) == 0);
	pthread_attr_init(&on_huge_page);
	pthread_attr_setstack(&on_huge_page, area, 2 * HUGE_PAGE);
	CHECK(pthread_create(&huge, &on_huge_page, worker, "huge_sleeper") == 0);
	small = start_thread(worker, "sleeper");
	start_thread(worker, "runner");
	pthread_barrier_wait(&end);

	sigwaitinfo(&wanted, NULL);
	start_thread(stand_in_for_runner, NULL);
	sleeping();
	/* Joining touches the top of a stack, and the fault should be its own thread's. */
	nap(100 * MS);
	pthread_join(huge, NULL);
	pthread_join(small, NULL);
	return 0;
}
