// SPDX-License-Identifier: GPL-2.0-or-later
#include "naming/naming_thread.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/background.h"
#include "base/clock.h"
#include "process/target_file.h"
#include "process/watchdog.h"

#define BATCH_NS (250 * NS_PER_MS)
/* On a machine with no idle time, names that have waited this long take their turn like others. */
#define MAX_LAG_NS (10 * NS_PER_SEC)
#define MAX_KEPT_FOR_DOWNLOAD 256
#define STUCK_NS (10 * NS_PER_SEC)
#define LOOK_NS (5 * NS_PER_MS)
/* The recorder shares its machine with the programs that it records. */
#define INFLATE_LIMIT (400 << 20)

enum task {
	TASK_ADD_SOURCE,
	TASK_NAME_FRAME,
	TASK_RETIRE_SOURCE,
	TASK_TIDY_ROOTS,
	TASK_MARK,
};

struct queued_job {
	enum task task;
	struct symbol_source *source;
	struct frame_job job;
	_Atomic u32 *left; /* the threads that have yet to come to a tidying */
};

struct queue {
	struct queued_job *items;
	size_t count, capacity;
};

struct naming_thread {
	struct naming_context context;
	struct map sources; /* the thread's, by their address */
	size_t kept_for_download;
	u64 marks_made;
	_Atomic u64 marks_reached;
	pthread_t thread;
	bool started, finished, stuck;
	atomic_bool cancelled;
	_Atomic u64 batch_started_ns; /* 0 between batches */

	pthread_mutex_t lock;
	pthread_cond_t wake;
	struct queue queue;
	bool hurried, finishing;
	bool is_idle; /* the thread's own: it began this batch at idle priority */
};

struct naming_thread *naming_thread_create(struct sink *sink, const struct naming_options *options)
{
	struct naming_thread *naming = xcalloc(1, sizeof(*naming));

	naming->context.sink = sink;
	naming->context.namer =
		(struct namer){ .options = *options, .inflate_limit = INFLATE_LIMIT };
	pthread_mutex_init(&naming->lock, NULL);
	pthread_cond_init(&naming->wake, NULL);
	return naming;
}

/* The count of runnable threads includes this one. */
static bool has_spare_cpu(void)
{
	FILE *file = fopen("/proc/loadavg", "re");
	char text[64] = "", *at = NULL;

	if (file) {
		at = fgets(text, sizeof(text), file) ? strchr(text, '/') : NULL;
		fclose(file);
	}
	while (at && at > text && at[-1] != ' ')
		at--;
	return !at || strtol(at, NULL, 10) <= sysconf(_SC_NPROCESSORS_ONLN);
}

/* A thread that starves in a run queue makes each switch of the others dearer. */
static void await_spare_cpu(struct naming_thread *naming)
{
	for (bool may_wait = naming->is_idle; may_wait && !has_spare_cpu();) {
		struct timespec until = deadline_at(monotonic_ns() + BATCH_NS);

		pthread_mutex_lock(&naming->lock);
		if (!naming->hurried && !naming->finishing)
			pthread_cond_clockwait(&naming->wake, &naming->lock, CLOCK_MONOTONIC,
					       &until);
		may_wait = !naming->hurried && !naming->finishing;
		pthread_mutex_unlock(&naming->lock);
	}
}

/* What is quick comes first, so that a recording that is cut short has most of its names. */
static void name_batch(struct naming_thread *naming, struct queue *batch)
{
	ARRAY(struct symbol_source *) touched = { 0 };

	array_for_each(queued, batch) {
		if (queued->task == TASK_ADD_SOURCE)
			map_set_pointer(&naming->sources, (uintptr_t)queued->source,
					queued->source);
		if (queued->task == TASK_NAME_FRAME && !naming->cancelled &&
		    symbol_source_take_job(queued->source, queued->job))
			array_push(&touched, queued->source);
	}
	array_for_each(source, &touched)
		symbol_source_save_module_symbols(*source);
	array_for_each(source, &touched)
		symbol_source_name_quickly(*source, &naming->context);
	array_for_each(source, &touched) {
		if (!(*source)->is_loaded)
			await_spare_cpu(naming);
		symbol_source_name_fully(*source, &naming->context);
	}
	array_free(&touched);
}

static void retire(struct naming_thread *naming, struct symbol_source *source)
{
	source->owns_binary = true;
	if (symbol_source_awaits_download(source) &&
	    naming->kept_for_download < MAX_KEPT_FOR_DOWNLOAD) {
		naming->kept_for_download++;
		symbol_source_release_binary(source);
		return;
	}
	symbol_source_write_hint(source, &naming->context);
	if (!naming->context.abandoned)
		sink_forget_dso(naming->context.sink, source->number);
	map_remove(&naming->sources, (uintptr_t)source);
	symbol_source_destroy(source);
}

/* All that had to wait for the batch's names. */
static void follow_up(struct naming_thread *naming, const struct queue *batch)
{
	array_for_each(queued, batch) {
		if (queued->task == TASK_RETIRE_SOURCE)
			retire(naming, queued->source);
		if (queued->task == TASK_TIDY_ROOTS && !--*queued->left) {
			free(queued->left);
			target_close_unused_roots();
		}
		if (queued->task == TASK_MARK) {
			map_for_each(slot, &naming->sources)
				symbol_source_write_hint(slot->pointer, &naming->context);
			naming->marks_reached++;
		}
	}
}

/* With the lock held. */
static void wait_for_batch(struct naming_thread *naming)
{
	while (!naming->queue.count && !naming->finishing)
		pthread_cond_wait(&naming->wake, &naming->lock);

	struct timespec until = deadline_at(monotonic_ns() + BATCH_NS);

	while (!naming->hurried && !naming->finishing &&
	       !pthread_cond_clockwait(&naming->wake, &naming->lock, CLOCK_MONOTONIC, &until))
		;
}

static void *run(void *argument)
{
	struct naming_thread *naming = argument;
	struct queue batch = { 0 };
	bool last = false;

	while (!last) {
		pthread_mutex_lock(&naming->lock);
		naming->is_idle = !naming->context.namer.options.prompt && !geteuid();
		if (!naming->hurried && !naming->finishing && naming->is_idle)
			background_set_idle(pthread_self(), true);
		wait_for_batch(naming);

		struct queue taken = naming->queue;

		naming->queue = batch;
		batch = taken;
		naming->is_idle &= !naming->hurried;
		naming->hurried = false;
		last = naming->finishing;
		pthread_mutex_unlock(&naming->lock);

		naming->batch_started_ns = monotonic_ns();
		watchdog_begin_idle_work();
		name_batch(naming, &batch);
		follow_up(naming, &batch);
		watchdog_end_idle_work();
		batch.count = 0;
		naming->batch_started_ns = 0;
	}
	array_free(&batch);
	map_for_each(slot, &naming->sources) {
		if (!naming->cancelled)
			symbol_source_finish(slot->pointer, &naming->context);
	}
	return NULL;
}

static void enqueue(struct naming_thread *naming, struct queued_job queued)
{
	if (!naming->started)
		naming->started = background_start(&naming->thread, "hrsample-names", run, naming);
	pthread_mutex_lock(&naming->lock);
	array_push(&naming->queue, queued);

	bool is_first = naming->queue.count == 1;

	pthread_mutex_unlock(&naming->lock);
	if (is_first)
		pthread_cond_signal(&naming->wake);
}

void naming_thread_add_source(struct naming_thread *naming, struct symbol_source *source)
{
	enqueue(naming, (struct queued_job){ .task = TASK_ADD_SOURCE, .source = source });
}

void naming_thread_retire_source(struct naming_thread *naming, struct symbol_source *source)
{
	enqueue(naming, (struct queued_job){ .task = TASK_RETIRE_SOURCE, .source = source });
	/* Until then its file system can't be unmounted, and a busy machine has no idle time. */
	naming_thread_hurry(naming);
}

void naming_thread_tidy_roots(struct naming_thread *naming, _Atomic u32 *left)
{
	enqueue(naming, (struct queued_job){ .task = TASK_TIDY_ROOTS, .left = left });
}

u64 naming_thread_mark(struct naming_thread *naming)
{
	enqueue(naming, (struct queued_job){ .task = TASK_MARK });
	naming_thread_hurry(naming);
	return ++naming->marks_made;
}

bool naming_thread_has_reached(const struct naming_thread *naming, u64 mark)
{
	return naming->finished || naming->marks_reached >= mark;
}

void naming_thread_add_frame(struct naming_thread *naming, struct symbol_source *source,
			     struct frame_job job)
{
	enqueue(naming, (struct queued_job){ TASK_NAME_FRAME, source, .job = job });

	u64 started = naming->batch_started_ns;

	if (started && job.time_ns > started + MAX_LAG_NS) {
		naming->batch_started_ns = 0;
		naming_thread_hurry(naming);
	}
}

static void wake_with(struct naming_thread *naming, bool *flag)
{
	/* Before, in case it holds the lock; and after, in case it had just gone idle again. */
	background_set_idle(naming->thread, false);
	pthread_mutex_lock(&naming->lock);
	*flag = true;
	pthread_mutex_unlock(&naming->lock);
	background_set_idle(naming->thread, false);
	pthread_cond_signal(&naming->wake);
}

void naming_thread_hurry(struct naming_thread *naming)
{
	if (naming->started && !naming->finished)
		wake_with(naming, &naming->hurried);
}

/* A page fault on a hung mount never returns: such a thread uses no CPU time and makes no step. */
static bool join_unless_stuck(struct naming_thread *naming)
{
	clockid_t clock;
	u64 used_ns = 0, moved_ns = monotonic_ns();

	if (pthread_getcpuclockid(naming->thread, &clock))
		return !pthread_join(naming->thread, NULL);
	for (u64 now = moved_ns; now - moved_ns < STUCK_NS; now = monotonic_ns()) {
		struct timespec until = deadline_at(now + LOOK_NS);

		if (!pthread_clockjoin_np(naming->thread, NULL, CLOCK_MONOTONIC, &until))
			return true;
		if (clock_ns(clock) != used_ns) {
			used_ns = clock_ns(clock);
			moved_ns = now;
		}
	}
	return false;
}

void naming_thread_finish(struct naming_thread *naming)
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
		sink_add_note(naming->context.sink, text);
	}
}

void naming_thread_destroy(struct naming_thread *naming)
{
	naming->cancelled = true;
	naming_thread_finish(naming);
	if (naming->stuck)
		return;
	map_for_each(slot, &naming->sources)
		symbol_source_destroy(slot->pointer);
	map_free(&naming->sources);
	array_free(&naming->queue);
	naming_context_free(&naming->context);
	pthread_mutex_destroy(&naming->lock);
	pthread_cond_destroy(&naming->wake);
	free(naming);
}
