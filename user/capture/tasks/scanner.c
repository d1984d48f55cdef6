// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/tasks/scanner.h"

#include <errno.h>

#include "base/background.h"
#include "base/clock.h"
#include "capture/tasks/schedulers.h"

#define QUOTA 32 /* tasks of one process in one scan */
#define MAX_QUEUED_BYTES (64U << 20)
/* Rotation and the flight recorder wait little longer than this for a wait's sample. */
#define LONGEST_GAP_NS NS_PER_SEC
#define MOST_LATE_NS (500 * NS_PER_MS)
/* While the targets have a scheduler but have long had no task, or have none at all. */
#define QUIET_AFTER_NS (2 * NS_PER_SEC)
#define QUIET_GAP_NS (100 * NS_PER_MS)
#define LONGEST_STOP_NS (5 * NS_PER_SEC)
#define LONGEST_WHOLE_SCAN_NS (20 * NS_PER_SEC)
#define SHORTEST_SPIKE_NS (100 * NS_PER_US)

struct scanner {
	struct scanner_setup setup;
	struct schedulers schedulers;
	pthread_t thread;
	bool is_running, is_stuck;
	u64 start_ns;

	/* The thread's own */
	u64 seed;
	struct scan *latest; /* which has yet to end */
	u64 cost_ns, cpu_ns; /* of a scan, on average; and in all */
	u64 active_ns; /* when there last was a task, or a process to look at */

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t wake;
	bool quits, has_news;
	struct scan *oldest, **end;
	size_t queued_bytes;
};

struct scanner *scanner_create(const struct scanner_setup *setup)
{
	struct scanner *scanner = xcalloc(1, sizeof(*scanner));

	scanner->setup = *setup;
	scanner->schedulers = (struct schedulers){ .targets = setup->targets,
						   .binaries = setup->binaries,
						   .runtimes = setup->runtimes,
						   .max_depth = setup->max_depth };
	scanner->seed = hash_u64(monotonic_ns());
	scanner->end = &scanner->oldest;
	pthread_mutex_init(&scanner->schedulers.lock, NULL);
	pthread_mutex_init(&scanner->lock, NULL);
	pthread_cond_init(&scanner->wake, NULL);
	return scanner;
}

void scan_free(struct scan *scan)
{
	array_free(&scan->tasks);
	arena_free(&scan->arena);
	free(scan);
}

bool scanner_destroy(struct scanner *scanner)
{
	if (!scanner)
		return true;
	if (!scanner_stop(scanner))
		return false;
	for (struct scan *scan; (scan = scanner_take(scanner, UINT64_MAX));)
		scan_free(scan);
	schedulers_deinit(&scanner->schedulers);
	free(scanner);
	return true;
}

static void tell(struct scanner *scanner, bool *flag)
{
	pthread_mutex_lock(&scanner->lock);
	if (!*flag)
		pthread_cond_signal(&scanner->wake);
	*flag = true;
	pthread_mutex_unlock(&scanner->lock);
}

void scanner_note_process(void *context, u32 pid, enum process_news news, u32 parent)
{
	struct scanner *scanner = context;

	schedulers_suspect(&scanner->schedulers, pid, news, parent);
	tell(scanner, &scanner->has_news);
}

static void scan_process(struct scanner *scanner, struct scheduler *scheduler, struct scan *scan)
{
	struct parked_tasks *tasks = &scan->tasks;
	size_t first = tasks->count, kept = first;
	bool wants_all = scanner->setup.reads_all_once;

	scheduler->reader->lists_all = wants_all;
	roster_choose(&scheduler->roster, scheduler->reader, wants_all ? MAX_TASKS : QUOTA,
		      &scanner->seed, tasks);
	if (tasks->count > first)
		task_reader_read(scheduler->reader, tasks->items + first, tasks->count - first,
				 &scan->arena);
	for (size_t i = first; i < tasks->count; i++) {
		struct parked_task *task = &tasks->items[i];

		task->pid = scheduler->pid;
		if (task->outcome > TASK_ON_THREAD ||
		    (task->outcome == TASK_ON_THREAD && wants_all))
			tasks->items[kept++] = *task;
	}
	tasks->count = kept;
	scheduler->first_task = first;
	scheduler->nr_tasks = kept - first;
}

static void begin_scan(struct scanner *scanner, u64 from_ns)
{
	struct scan *scan = xcalloc(1, sizeof(*scan));

	scan->from_ns = from_ns;
	map_for_each(slot, &scanner->schedulers.by_pid)
		scan_process(scanner, slot->pointer, scan);
	if (!scan->tasks.count) {
		scan_free(scan);
		return;
	}
	scan->read_ns = scanner->active_ns = monotonic_ns();
	scanner->latest = scan;
}

/* How soon waits end is what tells a busy task from an idle one. */
static void note_woken(struct task_reader *reader, struct parked_task *tasks, size_t count)
{
	struct task_glance glances[TASKS_AT_ONCE];
	u64 addresses[TASKS_AT_ONCE] = { 0 };

	for (size_t i = 0; i < count; i++)
		addresses[i] = tasks[i].address;
	reader->ops->glance(reader, addresses, count, false, glances);
	for (size_t i = 0; i < count && !reader->memory.is_gone; i++)
		tasks[i].has_woken = glances[i].stamp != tasks[i].stamp;
}

static size_t size_of(const struct scan *scan)
{
	return scan->arena.total + scan->tasks.capacity * sizeof(struct parked_task);
}

static void end_scan(struct scanner *scanner, u64 now_ns, bool is_lost)
{
	struct scan *scan = scanner->latest;

	if (!scan)
		return;
	scan->to_ns = now_ns;
	scan->is_lost = is_lost;
	map_for_each(slot, &scanner->schedulers.by_pid) {
		const struct scheduler *scheduler = slot->pointer;
		size_t count = scanner->setup.reads_all_once ? 0 : scheduler->nr_tasks;

		for (size_t done = 0; done < count; done += TASKS_AT_ONCE)
			note_woken(scheduler->reader,
				   scan->tasks.items + scheduler->first_task + done,
				   min_u64(count - done, TASKS_AT_ONCE));
	}
	scanner->latest = NULL;
	pthread_mutex_lock(&scanner->lock);
	*scanner->end = scan;
	scanner->end = &scan->next;
	scanner->queued_bytes += size_of(scan);
	pthread_mutex_unlock(&scanner->lock);
}

/* A spike, such as a process's first census, must not slow the scans that follow it. */
static void note_cost(struct scanner *scanner)
{
	u64 cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	u64 cost_ns = min_u64(cpu_ns - scanner->cpu_ns, 4 * scanner->cost_ns + SHORTEST_SPIKE_NS);

	scanner->cpu_ns = cpu_ns;
	scanner->cost_ns = (7 * scanner->cost_ns + cost_ns) / 8;
}

/* Gaps are random, so that no program can fall in step with them. */
static u64 next_gap(struct scanner *scanner)
{
	u64 mean_ns = max_u64((u64)(1e9 / scanner->setup.hz),
			      (u64)((double)scanner->cost_ns / scanner->setup.cpu_share));
	u64 spread_ns;

	mean_ns = min_u64(mean_ns, LONGEST_GAP_NS);
	spread_ns = min_u64(mean_ns / 2, LONGEST_GAP_NS + LONGEST_GAP_NS / 20 - mean_ns);
	return mean_ns - spread_ns + next_random(&scanner->seed) % (2 * spread_ns + 1);
}

/* Returns false once it is to stop. While the recorder is far behind, the scan in hand goes on. */
static bool rest(struct scanner *scanner, u64 due_ns, bool wakes_for_news)
{
	struct timespec deadline = deadline_at(due_ns);
	bool goes_on;

	pthread_mutex_lock(&scanner->lock);
	while (!scanner->quits && !(wakes_for_news && scanner->has_news) &&
	       pthread_cond_clockwait(&scanner->wake, &scanner->lock, CLOCK_MONOTONIC, &deadline) !=
		       ETIMEDOUT)
		continue;
	while (!scanner->quits && scanner->queued_bytes > MAX_QUEUED_BYTES)
		pthread_cond_wait(&scanner->wake, &scanner->lock);
	if (scanner->has_news)
		scanner->active_ns = monotonic_ns();
	scanner->has_news = false;
	goes_on = !scanner->quits;
	pthread_mutex_unlock(&scanner->lock);
	return goes_on;
}

static bool rest_until_next(struct scanner *scanner, u64 now_ns, u64 *due_ns)
{
	bool has_none = !scanner->schedulers.by_pid.count;

	*due_ns = now_ns + next_gap(scanner);
	if (!rest(scanner, *due_ns, false))
		return false;
	if (scanner->latest || now_ns < scanner->active_ns + (has_none ? 0 : QUIET_AFTER_NS))
		return true;
	return rest(scanner,
		    now_ns + (has_none && scanner->setup.targets->kind != TARGET_CGROUP ?
				      3600 * NS_PER_SEC :
				      QUIET_GAP_NS),
		    true);
}

static void *run(void *context)
{
	struct scanner *scanner = context;
	u64 now_ns = scanner->start_ns, due_ns;
	bool goes_on;

	do {
		schedulers_update(&scanner->schedulers);
		begin_scan(scanner, max_u64(now_ns, earlier_by(monotonic_ns(), MOST_LATE_NS)));
		note_cost(scanner);
		now_ns = monotonic_ns();
		due_ns = now_ns;
		goes_on =
			!scanner->setup.reads_all_once && rest_until_next(scanner, now_ns, &due_ns);
		now_ns = monotonic_ns();
		end_scan(scanner, now_ns,
			 now_ns > due_ns + MOST_LATE_NS && !scanner->setup.reads_all_once);
	} while (goes_on);
	/* For its warnings. */
	schedulers_update(&scanner->schedulers);
	return NULL;
}

bool scanner_start(struct scanner *scanner, u64 start_ns)
{
	scanner->start_ns = start_ns;
	scanner->is_running = background_start(&scanner->thread, "hrsample-tasks", run, scanner);
	return scanner->is_running;
}

bool scanner_stop(struct scanner *scanner)
{
	struct timespec deadline = deadline_at(monotonic_ns() + (scanner->setup.reads_all_once ?
									 LONGEST_WHOLE_SCAN_NS :
									 LONGEST_STOP_NS));

	if (scanner->is_running) {
		tell(scanner, &scanner->quits);
		scanner->is_stuck =
			pthread_clockjoin_np(scanner->thread, NULL, CLOCK_MONOTONIC, &deadline);
		scanner->is_running = false;
	}
	return !scanner->is_stuck;
}

struct scan *scanner_take(struct scanner *scanner, u64 until_ns)
{
	struct scan *scan;

	pthread_mutex_lock(&scanner->lock);
	scan = scanner->oldest && scanner->oldest->to_ns <= until_ns ? scanner->oldest : NULL;
	if (scan) {
		if (scanner->queued_bytes > MAX_QUEUED_BYTES)
			pthread_cond_signal(&scanner->wake);
		scanner->queued_bytes -= size_of(scan);
		scanner->oldest = scan->next;
		if (!scan->next)
			scanner->end = &scanner->oldest;
	}
	pthread_mutex_unlock(&scanner->lock);
	return scan;
}

char *scanner_take_warning(struct scanner *scanner)
{
	return schedulers_take_warning(&scanner->schedulers);
}
