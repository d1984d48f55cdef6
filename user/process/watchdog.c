// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/watchdog.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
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
/* Less than it takes to fill a ring with copies at the default rate. */
#define LOOK_AT_READERS_NS (25 * NS_PER_MS)
#define READERS_NICE (-10)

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

/* This outlives a watchdog, as a thread that is stuck on a hung mount does. */
static struct {
	_Atomic u32 readers[4]; /* the latest */
	_Atomic u32 nr_readers, idle_workers;
	_Atomic int idle_timer;
} shared = { .idle_timer = -1 };

static void end_idle_priority(bool is_rehearsal)
{
	struct pid_list tids = { 0 };

	procfs_list_threads(getpid(), &tids);
	array_for_each(tid, &tids) {
		/* /proc may be another PID namespace's. */
		if (!tgkill(getpid(), (pid_t)*tid, 0) &&
		    sched_getscheduler((pid_t)*tid) == SCHED_IDLE && !is_rehearsal)
			sched_setscheduler((pid_t)*tid, SCHED_OTHER, &(struct sched_param){ 0 });
	}
	array_free(&tids);
}

static bool is_asleep_at_work(struct watchdog *watchdog)
{
	u64 since_ns = watchdog->working_since_ns;
	struct thread_stat stat;

	return since_ns && monotonic_ns() - since_ns >= LOOK_EVERY_NS &&
	       thread_read_stat(watchdog->watched, &stat) && stat.state != 'R' &&
	       since_ns == watchdog->working_since_ns;
}

static bool is_any_reader_stuck(void)
{
	struct thread_stat stat;

	for (size_t i = 0; i < ARRAY_SIZE(shared.readers); i++) {
		u32 tid = shared.readers[i];

		if (tid && thread_read_stat(tid, &stat) && stat.state == 'D')
			return true;
	}
	return false;
}

static void look_at_readers_soon(void)
{
	timerfd_settime(shared.idle_timer, 0,
			&(struct itimerspec){ .it_value.tv_nsec = LOOK_AT_READERS_NS }, NULL);
}

static bool has_expired(const struct pollfd *timer)
{
	u64 expirations;

	return timer->revents && read(timer->fd, &expirations, sizeof(expirations)) > 0;
}

static void *run(void *argument)
{
	struct watchdog *watchdog = argument;
	struct pollfd timers[] = { { .fd = watchdog->timer, .events = POLLIN },
				   { .fd = shared.idle_timer, .events = POLLIN } };

	/* When it is needed, a page fault or a new heap would wait for the lock on the memory map too. */
	thread_read_stat(watchdog->watched, &(struct thread_stat){ 0 });
	end_idle_priority(true);
	while (poll(timers, ARRAY_SIZE(timers), -1) > 0 && !watchdog->is_ending) {
		if (has_expired(&timers[0]) && is_asleep_at_work(watchdog))
			end_idle_priority(false);
		if (!has_expired(&timers[1]) || !shared.idle_workers)
			continue;
		if (is_any_reader_stuck())
			end_idle_priority(false);
		look_at_readers_soon();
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
	watchdog->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (shared.idle_timer < 0)
		shared.idle_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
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

void watchdog_become_reader(void)
{
	setpriority(PRIO_PROCESS, gettid(), READERS_NICE);
	shared.readers[shared.nr_readers++ % ARRAY_SIZE(shared.readers)] = gettid();
}

void watchdog_begin_idle_work(void)
{
	if (!shared.idle_workers++)
		look_at_readers_soon();
}

void watchdog_end_idle_work(void)
{
	shared.idle_workers--;
}
