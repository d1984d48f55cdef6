// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/background.h"
#include "process/watchdog.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int holder;

static void *hold_while_idle(void *unused)
{
	pthread_mutex_lock(&lock);
	background_set_idle(pthread_self(), true);
	watchdog_begin_idle_work();
	holder = gettid();
	while (sched_getscheduler(0) == SCHED_IDLE)
		usleep(1000);
	watchdog_end_idle_work();
	pthread_mutex_unlock(&lock);
	return unused;
}

static void block_after(int quick_batches)
{
	struct watchdog *watchdog = watchdog_create();
	struct timespec until;
	pthread_t thread;

	if (geteuid())
		cr_skip_test("only root's threads are made idle");
	cr_assert(background_start(&thread, "holder", hold_while_idle, NULL));
	while (!holder)
		usleep(1000);
	while (quick_batches--) {
		watchdog_begin_work(watchdog);
		watchdog_end_work(watchdog);
	}
	usleep(50000);
	cr_expect_eq(sched_getscheduler(holder), SCHED_IDLE, "a sleep between work is no reason");
	watchdog_begin_work(watchdog);
	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_sec += 30;
	cr_assert_eq(pthread_mutex_timedlock(&lock, &until), 0);
	watchdog_end_work(watchdog);
	pthread_join(thread, NULL);
	watchdog_destroy(watchdog);
}

Test(watchdog, an_idle_holder_of_a_lock_gets_normal_priority)
{
	block_after(0);
}

Test(watchdog, the_same_holds_for_a_recorder_that_was_behind)
{
	block_after(1000);
}

static int await_normal_priority(void *tid)
{
	for (int left = 30000; left && sched_getscheduler(*(atomic_int *)tid) == SCHED_IDLE; left--)
		usleep(1000);
	return sched_getscheduler(*(atomic_int *)tid) == SCHED_IDLE;
}

/* A parent waits for a vfork in state D, as a page fault does for the lock on the memory map. */
Test(watchdog, the_same_holds_for_a_stuck_reader_while_the_recorder_rests)
{
	struct watchdog *watchdog = watchdog_create();
	static _Alignas(16) char stack[1 << 20];
	pthread_t thread;
	int status = -1;

	if (geteuid())
		cr_skip_test("only root's threads are made idle");
	cr_assert(background_start(&thread, "holder", hold_while_idle, NULL));
	while (!holder)
		usleep(1000);
	watchdog_become_reader();
	usleep(100000);
	cr_expect_eq(sched_getscheduler(holder), SCHED_IDLE, "a plain sleep is no reason");
	waitpid(clone(await_normal_priority, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, &holder),
		&status, 0);
	cr_assert_eq(status, 0);
	pthread_join(thread, NULL);
	watchdog_destroy(watchdog);
}
