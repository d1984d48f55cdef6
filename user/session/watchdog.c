// SPDX-License-Identifier: GPL-2.0-or-later
#include "session/watchdog.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/background.h"
#include "base/clock.h"
#include "process/procfs.h"
#include "process/thread_stat.h"

#define LOOK_EVERY_NS (10 * NS_PER_MS)

struct watchdog {
	u32 watched;
	int timer;
	atomic_bool is_ending;
	pthread_t thread;
};

static void end_idle_priority(void)
{
	struct pid_list tids = { 0 };

	procfs_list_threads(getpid(), &tids);
	array_for_each(tid, &tids) {
		/* /proc may be another PID namespace's. */
		if (!tgkill(getpid(), (pid_t)*tid, 0) &&
		    sched_getscheduler((pid_t)*tid) == SCHED_IDLE)
			sched_setscheduler((pid_t)*tid, SCHED_OTHER, &(struct sched_param){ 0 });
	}
	array_free(&tids);
}

static void *run(void *argument)
{
	struct watchdog *watchdog = argument;
	struct thread_stat stat;
	u64 expirations;

	while (read(watchdog->timer, &expirations, sizeof(expirations)) > 0 &&
	       !watchdog->is_ending) {
		if (thread_read_stat(watchdog->watched, &stat) && stat.state != 'R')
			end_idle_priority();
	}
	return NULL;
}

struct watchdog *watchdog_create(void)
{
	struct watchdog *watchdog;

	/* A user who has made all of the recorder idle is not overruled. */
	if (geteuid() || sched_getscheduler(0) == SCHED_IDLE)
		return NULL;
	watchdog = xcalloc(1, sizeof(*watchdog));
	watchdog->watched = gettid();
	watchdog->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (watchdog->timer >= 0 &&
	    background_start(&watchdog->thread, "hrsample-guard", run, watchdog))
		return watchdog;
	if (watchdog->timer >= 0)
		close(watchdog->timer);
	free(watchdog);
	return NULL;
}

static void look_every(struct watchdog *watchdog, long ns)
{
	if (watchdog)
		timerfd_settime(watchdog->timer, 0, &(struct itimerspec){ { 0, ns }, { 0, ns } },
				NULL);
}

void watchdog_destroy(struct watchdog *watchdog)
{
	if (!watchdog)
		return;
	watchdog->is_ending = true;
	timerfd_settime(watchdog->timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
	pthread_join(watchdog->thread, NULL);
	close(watchdog->timer);
	free(watchdog);
}

void watchdog_begin_work(struct watchdog *watchdog)
{
	look_every(watchdog, LOOK_EVERY_NS);
}

void watchdog_end_work(struct watchdog *watchdog)
{
	look_every(watchdog, 0);
}
