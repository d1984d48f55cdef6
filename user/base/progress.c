// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/progress.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define QUIET_NS NS_PER_SEC
#define REDRAW_NS (200 * NS_PER_MS)

static struct {
	bool running;
	pthread_t thread;
	sem_t stop;
	_Atomic(const char *) label;
	atomic_int percent;
} progress;

static bool stopped_before(u64 ns)
{
	struct timespec deadline = deadline_at(ns);

	return !sem_clockwait(&progress.stop, CLOCK_MONOTONIC, &deadline);
}

static void *draw(void *unused)
{
	u64 start_ns = monotonic_ns();

	if (stopped_before(start_ns + QUIET_NS))
		return unused;
	do {
		int percent = progress.percent;
		char share[16] = "";

		if (percent >= 0)
			snprintf(share, sizeof(share), ": %d%%", percent);
		dprintf(STDERR_FILENO, "\r%s%s (%.0f s)\033[K", progress.label, share,
			(double)(monotonic_ns() - start_ns) / 1e9);
	} while (!stopped_before(monotonic_ns() + REDRAW_NS));
	dprintf(STDERR_FILENO, "\r\033[K");
	return unused;
}

void progress_step(const char *label)
{
	progress.label = label;
	progress.percent = -1;
	if (progress.running || !isatty(STDERR_FILENO))
		return;
	sem_init(&progress.stop, 0, 0);
	progress.running = !pthread_create(&progress.thread, NULL, draw, NULL);
}

void progress_set(u64 done, u64 total)
{
	if (total)
		progress.percent = (int)min_u64(done * 100 / total, 100);
}

void progress_stop(void)
{
	if (!progress.running)
		return;
	sem_post(&progress.stop);
	pthread_join(progress.thread, NULL);
	sem_destroy(&progress.stop);
	progress.running = false;
}
