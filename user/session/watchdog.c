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
/* After so many rests in a row that were no longer than this, the next is taken to be short too. */
#define SHORT_REST_NS (20 * NS_PER_US)
#define SHORT_RESTS 8

struct watchdog {
	u32 watched;
	int timer;
	atomic_bool is_ending;
	_Atomic u64 working_since_ns; /* 0 during a rest */
	pthread_t thread;

	/* These are the watched thread's own. */
	u64 resting_since_ns;
	u32 short_rests;
	bool is_looking;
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
		u64 since_ns = watchdog->working_since_ns;

		if (since_ns && monotonic_ns() - since_ns >= LOOK_EVERY_NS &&
		    thread_read_stat(watchdog->watched, &stat) && stat.state != 'R' &&
		    since_ns == watchdog->working_since_ns)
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

static void set_looking(struct watchdog *watchdog, bool is_looking)
{
	long ns = is_looking ? LOOK_EVERY_NS : 0;

	if (watchdog->is_looking == is_looking)
		return;
	watchdog->is_looking = is_looking;
	timerfd_settime(watchdog->timer, 0, &(struct itimerspec){ { 0, ns }, { 0, ns } }, NULL);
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
	u64 now_ns;

	if (!watchdog)
		return;
	now_ns = monotonic_ns();
	if (now_ns - watchdog->resting_since_ns > SHORT_REST_NS)
		watchdog->short_rests = 0;
	else if (watchdog->short_rests < SHORT_RESTS)
		watchdog->short_rests++;
	watchdog->working_since_ns = now_ns;
	set_looking(watchdog, true);
}

/* A recorder that is behind leaves the timer on: in a virtual machine, to set it takes microseconds. */
void watchdog_end_work(struct watchdog *watchdog)
{
	if (!watchdog)
		return;
	watchdog->working_since_ns = 0;
	set_looking(watchdog, watchdog->short_rests == SHORT_RESTS);
	watchdog->resting_since_ns = monotonic_ns();
}
