// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/errand.h"

#include "base/background.h"

#define MAX_WORKERS 32
/* A worker that has been busy with one errand for this long no longer counts as available. */
#define SLOW_NS (20 * NS_PER_MS)
#define LOOK_NS NS_PER_MS

/* One pool for the process, since a stuck worker outlives whoever sent it. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t has_work, finished_one;
	struct errand *queue, **queue_end;
	struct errand *running[MAX_WORKERS];
	size_t workers;
} pool = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.has_work = PTHREAD_COND_INITIALIZER,
	.finished_one = PTHREAD_COND_INITIALIZER,
	.queue_end = &pool.queue,
};

static struct errand *running_in_lane(u64 lane)
{
	for (size_t i = 0; i < pool.workers; i++) {
		if (pool.running[i] && pool.running[i]->lane == lane)
			return pool.running[i];
	}
	return NULL;
}

static struct errand *unlink_at(struct errand **link)
{
	struct errand *errand = *link;

	*link = errand->next;
	if (!*link)
		pool.queue_end = link;
	return errand;
}

static struct errand *take_next(void)
{
	for (struct errand **link = &pool.queue; *link; link = &(*link)->next) {
		if (!running_in_lane((*link)->lane))
			return unlink_at(link);
	}
	return NULL;
}

static void *work(void *argument)
{
	struct errand **running = argument;
	clockid_t clock = CLOCK_MONOTONIC;

	background_set_idle(pthread_self(), false);
	pthread_getcpuclockid(pthread_self(), &clock);
	pthread_mutex_lock(&pool.lock);
	for (;;) {
		struct errand *errand = take_next();

		if (!errand) {
			pthread_cond_wait(&pool.has_work, &pool.lock);
			continue;
		}
		errand->started_ns = errand->moved_ns = monotonic_ns();
		errand->worker_clock = clock;
		*running = errand;
		pthread_mutex_unlock(&pool.lock);
		errand->run(errand);
		pthread_mutex_lock(&pool.lock);
		*running = NULL;
		__atomic_store_n(&errand->done, true, __ATOMIC_RELEASE);
		pthread_cond_broadcast(&pool.finished_one);
	}
	return NULL;
}

/* False when every worker is slow and no other can be had. */
static bool see_to_worker(u64 now)
{
	pthread_t thread;

	for (size_t i = 0; i < pool.workers; i++) {
		if (!pool.running[i]) {
			pthread_cond_signal(&pool.has_work);
			return true;
		}
	}
	for (size_t i = 0; i < pool.workers; i++) {
		if (now - pool.running[i]->started_ns < SLOW_NS)
			return true;
	}
	if (pool.workers == MAX_WORKERS ||
	    !background_start(&thread, "hrsample-open", work, &pool.running[pool.workers]))
		return false;
	pthread_detach(thread);
	pool.workers++;
	return true;
}

void errand_start(struct errand *errand)
{
	pthread_mutex_lock(&pool.lock);
	errand->next = NULL;
	errand->done = false;
	*pool.queue_end = errand;
	pool.queue_end = &errand->next;
	if (!running_in_lane(errand->lane))
		see_to_worker(monotonic_ns());
	pthread_mutex_unlock(&pool.lock);
}

bool errand_is_done(const struct errand *errand)
{
	return __atomic_load_n(&errand->done, __ATOMIC_ACQUIRE);
}

/* A slow server still wakes the worker with each answer, which shows in its CPU time. */
static bool is_stuck(struct errand *running, u64 now, u64 patience_ns)
{
	u64 worker_ns = clock_ns(running->worker_clock);

	if (worker_ns != running->worker_ns) {
		running->worker_ns = worker_ns;
		running->moved_ns = now;
	}
	return now - running->moved_ns > patience_ns ||
	       now - running->started_ns > 10 * patience_ns;
}

bool errand_wait(struct errand *errand, u64 patience_ns)
{
	if (errand_is_done(errand))
		return true;
	pthread_mutex_lock(&pool.lock);
	while (!errand->done) {
		struct errand *ahead = running_in_lane(errand->lane);
		u64 now = monotonic_ns();
		struct timespec until = deadline_at(now + LOOK_NS);

		if (ahead ? is_stuck(ahead, now, patience_ns) : !see_to_worker(now))
			break;
		pthread_cond_clockwait(&pool.finished_one, &pool.lock, CLOCK_MONOTONIC, &until);
	}
	pthread_mutex_unlock(&pool.lock);
	return errand_is_done(errand);
}

bool errand_cancel(struct errand *errand)
{
	pthread_mutex_lock(&pool.lock);

	bool running = running_in_lane(errand->lane) == errand;

	for (struct errand **link = &pool.queue; !errand->done && *link; link = &(*link)->next) {
		if (*link == errand) {
			unlink_at(link);
			break;
		}
	}
	pthread_mutex_unlock(&pool.lock);
	return !running;
}
