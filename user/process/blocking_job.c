// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/blocking_job.h"

#include "base/background.h"

#define MAX_WORKERS 32
/* A worker that has been busy with one job for this long no longer counts as available. */
#define SLOW_NS (20 * NS_PER_MS)
#define LOOK_NS NS_PER_MS

/* One pool for the process, since a stuck worker outlives whoever sent it. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t has_work, finished_one;
	struct blocking_job *pending, **pending_end;
	struct blocking_job *running[MAX_WORKERS];
	size_t workers;
} pool = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.has_work = PTHREAD_COND_INITIALIZER,
	.finished_one = PTHREAD_COND_INITIALIZER,
	.pending_end = &pool.pending,
};

static struct blocking_job *running_in_queue(u64 queue)
{
	for (size_t i = 0; i < pool.workers; i++) {
		if (pool.running[i] && pool.running[i]->queue == queue)
			return pool.running[i];
	}
	return NULL;
}

static struct blocking_job *unlink_at(struct blocking_job **link)
{
	struct blocking_job *job = *link;

	*link = job->next;
	if (!*link)
		pool.pending_end = link;
	return job;
}

static struct blocking_job *take_next(void)
{
	for (struct blocking_job **link = &pool.pending; *link; link = &(*link)->next) {
		if (!running_in_queue((*link)->queue))
			return unlink_at(link);
	}
	return NULL;
}

static void *work(void *argument)
{
	struct blocking_job **running = argument;
	clockid_t clock = CLOCK_MONOTONIC;

	background_set_idle(pthread_self(), false);
	pthread_getcpuclockid(pthread_self(), &clock);
	pthread_mutex_lock(&pool.lock);
	for (;;) {
		struct blocking_job *job = take_next();

		if (!job) {
			pthread_cond_wait(&pool.has_work, &pool.lock);
			continue;
		}
		job->started_ns = job->moved_ns = monotonic_ns();
		job->worker_clock = clock;
		*running = job;
		pthread_mutex_unlock(&pool.lock);
		job->run(job);
		pthread_mutex_lock(&pool.lock);
		*running = NULL;
		__atomic_store_n(&job->done, true, __ATOMIC_RELEASE);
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

void blocking_job_start(struct blocking_job *job)
{
	pthread_mutex_lock(&pool.lock);
	job->next = NULL;
	job->done = false;
	*pool.pending_end = job;
	pool.pending_end = &job->next;
	if (!running_in_queue(job->queue))
		see_to_worker(monotonic_ns());
	pthread_mutex_unlock(&pool.lock);
}

bool blocking_job_is_done(const struct blocking_job *job)
{
	return __atomic_load_n(&job->done, __ATOMIC_ACQUIRE);
}

/* A slow server still wakes the worker with each answer, which shows in its CPU time. */
static bool is_stuck(struct blocking_job *running, u64 now, u64 timeout_ns)
{
	u64 worker_ns = clock_ns(running->worker_clock);

	if (worker_ns != running->worker_ns) {
		running->worker_ns = worker_ns;
		running->moved_ns = now;
	}
	return now - running->moved_ns > timeout_ns || now - running->started_ns > 10 * timeout_ns;
}

bool blocking_job_wait(struct blocking_job *job, u64 timeout_ns)
{
	if (blocking_job_is_done(job))
		return true;
	pthread_mutex_lock(&pool.lock);
	while (!job->done) {
		struct blocking_job *ahead = running_in_queue(job->queue);
		u64 now = monotonic_ns();
		struct timespec until = deadline_at(now + LOOK_NS);

		if (ahead ? is_stuck(ahead, now, timeout_ns) : !see_to_worker(now))
			break;
		pthread_cond_clockwait(&pool.finished_one, &pool.lock, CLOCK_MONOTONIC, &until);
	}
	pthread_mutex_unlock(&pool.lock);
	return blocking_job_is_done(job);
}

bool blocking_job_cancel(struct blocking_job *job)
{
	pthread_mutex_lock(&pool.lock);

	bool running = running_in_queue(job->queue) == job;

	for (struct blocking_job **link = &pool.pending; !job->done && *link;
	     link = &(*link)->next) {
		if (*link == job) {
			unlink_at(link);
			break;
		}
	}
	pthread_mutex_unlock(&pool.lock);
	return !running;
}
