// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Three threads block for that long, in calls that a signal or a tracer would break. Any such thing
 * would also wake them, so each counts how often it went to sleep.
 */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include "workload.h"

static struct timespec length;

static void count_signal(int number)
{
	(void)number;
	CHECK(write(STDOUT_FILENO, "signals 1\n", 10) == 10);
}

static FRAME bool in_epoll_wait(void)
{
	struct epoll_event event;

	return epoll_wait(epoll_create1(0), &event, 1, (int)length.tv_sec * 1000) == 0;
}

static FRAME bool in_nanosleep(void)
{
	return nanosleep(&length, NULL) == 0;
}

static FRAME bool in_read(void)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	uint64_t expiries;

	timerfd_settime(timer, 0, &(struct itimerspec){ .it_value = length }, NULL);
	return read(timer, &expiries, sizeof(expiries)) > 0;
}

static long sleeps(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void *watch(void *function)
{
	bool (*block)(void) = function;

	tell("ready", 1);
	int64_t start = wall_ns();
	long before = sleeps();
	bool failed = !block();

	tell("sleeps", sleeps() - before);
	tell("failures", failed);
	tell("early", wall_ns() - start < length.tv_sec * SECOND);
	return NULL;
}

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "WHOLE-SECONDS");
	length.tv_sec = amount(argv[1], 1);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, &(struct sigaction){ .sa_handler = count_signal }, NULL);
	tell("signals", 0);

	pthread_t threads[] = { start_thread(watch, in_epoll_wait),
				start_thread(watch, in_nanosleep), start_thread(watch, in_read) };

	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
