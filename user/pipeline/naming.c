// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/naming.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/background.h"
#include "base/clock.h"

#define BATCH_NS (250 * NS_PER_MS)
/* On a machine with no idle time, names that have waited this long take their turn like others. */
#define MAX_LAG_NS (10 * NS_PER_SEC)
#define STUCK_NS (10 * NS_PER_SEC)
/* The recorder shares its machine with the programs that it records. */
#define INFLATE_LIMIT (400 << 20)

struct queued_job {
	struct origin *origin;
	struct frame_job job;
};

struct queue {
	struct queued_job *items;
	size_t count, capacity;
};

struct naming {
	struct naming_context context;
	ARRAY(struct origin *) origins;
	pthread_t thread;
	bool started, finished, stuck;
	_Atomic u64 batch_started_ns; /* 0 between batches */

	pthread_mutex_t lock;
	pthread_cond_t wake;
	struct queue queue;
	bool hurried, finishing, cancelled;
};

struct naming *naming_create(struct writer *writer, const struct naming_options *options)
{
	struct naming *naming = xcalloc(1, sizeof(*naming));

	naming->context.writer = writer;
	naming->context.namer =
		(struct namer){ .options = *options, .inflate_limit = INFLATE_LIMIT };
	pthread_mutex_init(&naming->lock, NULL);
	pthread_cond_init(&naming->wake, NULL);
	return naming;
}

/* What is quick comes first, so that a recording that is cut short has most of its names. */
static void name_batch(struct naming *naming, struct queue *batch)
{
	ARRAY(struct origin *) touched = { 0 };

	array_for_each(queued, batch) {
		if (origin_take_job(queued->origin, queued->job))
			array_push(&touched, queued->origin);
	}
	batch->count = 0;
	array_for_each(origin, &touched)
		origin_name_quickly(*origin, &naming->context);
	array_for_each(origin, &touched)
		origin_name_fully(*origin, &naming->context);
	array_free(&touched);
}

/* With the lock held. */
static void wait_for_batch(struct naming *naming)
{
	while (!naming->queue.count && !naming->finishing)
		pthread_cond_wait(&naming->wake, &naming->lock);

	struct timespec until = timespec_of(monotonic_ns() + BATCH_NS);

	while (!naming->hurried && !naming->finishing &&
	       !pthread_cond_clockwait(&naming->wake, &naming->lock, CLOCK_MONOTONIC, &until))
		;
}

static void *run(void *argument)
{
	struct naming *naming = argument;
	struct queue batch = { 0 };
	bool last = false;

	while (!last) {
		pthread_mutex_lock(&naming->lock);
		if (!naming->hurried && !naming->finishing &&
		    !naming->context.namer.options.prompt && !geteuid())
			background_set_idle(pthread_self(), true);
		wait_for_batch(naming);

		struct queue taken = naming->queue;

		naming->queue = batch;
		batch = taken;
		batch.count = naming->cancelled ? 0 : batch.count;
		naming->hurried = false;
		last = naming->finishing;
		pthread_mutex_unlock(&naming->lock);

		naming->batch_started_ns = monotonic_ns();
		name_batch(naming, &batch);
		naming->batch_started_ns = 0;
	}
	array_free(&batch);
	array_for_each(origin, &naming->origins) {
		if (!naming->cancelled)
			origin_finish(*origin, &naming->context);
	}
	return NULL;
}

void naming_add_origin(struct naming *naming, struct origin *origin)
{
	array_push(&naming->origins, origin);
}

void naming_add_frame(struct naming *naming, struct origin *origin, struct frame_job job)
{
	if (!naming->started)
		naming->started = background_start(&naming->thread, "hrsample-names", run, naming);
	pthread_mutex_lock(&naming->lock);
	array_push(&naming->queue, (struct queued_job){ origin, job });

	bool is_first = naming->queue.count == 1;

	pthread_mutex_unlock(&naming->lock);
	if (is_first)
		pthread_cond_signal(&naming->wake);

	u64 started = naming->batch_started_ns;

	if (started && job.time_ns > started + MAX_LAG_NS) {
		naming->batch_started_ns = 0;
		naming_hurry(naming);
	}
}

static void wake_with(struct naming *naming, bool *flag)
{
	/* Before, in case it holds the lock; and after, in case it had just gone idle again. */
	background_set_idle(naming->thread, false);
	pthread_mutex_lock(&naming->lock);
	*flag = true;
	pthread_mutex_unlock(&naming->lock);
	background_set_idle(naming->thread, false);
	pthread_cond_signal(&naming->wake);
}

void naming_hurry(struct naming *naming)
{
	if (naming->started && !naming->finished)
		wake_with(naming, &naming->hurried);
}

/* A page fault on a hung mount never returns: such a thread uses no CPU time and makes no step. */
static bool join_unless_stuck(struct naming *naming)
{
	clockid_t clock;
	u64 progress = 0, before;

	if (pthread_getcpuclockid(naming->thread, &clock))
		return !pthread_join(naming->thread, NULL);
	do {
		struct timespec until = timespec_of(monotonic_ns() + STUCK_NS);

		if (!pthread_clockjoin_np(naming->thread, NULL, CLOCK_MONOTONIC, &until))
			return true;
		before = progress;
		progress = clock_ns(clock);
	} while (progress != before);
	return false;
}

void naming_finish(struct naming *naming)
{
	if (naming->finished)
		return;
	naming->finished = true;
	if (!naming->started) {
		naming->finishing = true;
		run(naming);
		return;
	}
	wake_with(naming, &naming->finishing);
	naming->stuck = !join_unless_stuck(naming);
	if (naming->stuck) {
		static const char text[] =
			"some frames have no names: a file system did not answer";

		naming->context.abandoned = true;
		notice("%s", text);
		writer_add_note(naming->context.writer, text);
	}
}

void naming_destroy(struct naming *naming)
{
	pthread_mutex_lock(&naming->lock);
	naming->cancelled = true;
	pthread_mutex_unlock(&naming->lock);
	naming_finish(naming);
	if (naming->stuck)
		return;
	array_for_each(origin, &naming->origins)
		origin_destroy(*origin);
	array_free(&naming->origins);
	array_free(&naming->queue);
	naming_context_free(&naming->context);
	pthread_mutex_destroy(&naming->lock);
	pthread_cond_destroy(&naming->wake);
	free(naming);
}
