// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/drain.h"

#include <malloc.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/background.h"
#include "base/clock.h"
#include "capture/perf/census.h"
#include "capture/perf/ledger.h"
#include "capture/perf/running.h"
#include "capture/perf/waits.h"
#include "process/watchdog.h"

/* More would keep the rings waiting. */
#define READS_IN_A_LAP 32
/* Between looks at targets that have been quiet for long. */
#define QUIET_LOOK_NS (4 * NS_PER_MS)
/* A file must be opened while its process is still there. */
#define FEED_EVERY_NS (20 * NS_PER_MS)
#define READY_HEAP_BYTES (32 << 20)
#define CENSUS_EVERY_NS NS_PER_SEC
/* New events start a new period, so they must be left to run for many. */
#define RENEW_AFTER_NS (200 * NS_PER_MS)
#define RENEW_AFTER_PERIODS 10
/* Between two censuses. Where we share a CPU with a target, each sample causes up to two more. */
#define MOST_SWITCHES_TO_WAKE_FOR 4000

/* Returns whether the thread stays listed. */
static bool look_at(struct timeline *timeline, struct perf_thread *thread, u64 now_ns)
{
	bool is_done;

	running_release(timeline, thread, now_ns, false);
	if (thread->held.count)
		running_read(timeline, thread);
	is_done = wait_read(timeline, thread, now_ns);
	return !is_done || thread->held.count;
}

/* The newest come first, since they may be over soon. Returns whether some had no turn. */
static bool look_at_threads(struct timeline *timeline, u64 now_ns)
{
	struct pid_list *listed = &timeline->to_read;
	size_t at = listed->count, kept;

	for (u32 reads = 0; at && reads < READS_IN_A_LAP;) {
		u32 *tid = &listed->items[--at];
		struct perf_thread *thread = timeline_find(timeline, *tid);
		bool was_read = thread && thread->wait.is_read;

		if (thread) {
			thread->is_to_read = look_at(timeline, thread, now_ns);
			reads += thread->wait.is_read && !was_read;
		}
		if (!thread || !thread->is_to_read)
			*tid = 0;
	}
	kept = at;
	for (size_t i = at; i < listed->count; i++) {
		if (listed->items[i])
			listed->items[kept++] = listed->items[i];
	}
	listed->count = kept;
	return at;
}

/* Held samples are still to come. */
static u64 sent_until(const struct timeline *timeline, u64 now_ns)
{
	array_for_each(tid, &timeline->to_read) {
		const struct perf_thread *thread = timeline_find(timeline, *tid);

		if (thread && thread->held.count)
			now_ns = min_u64(now_ns, thread->held.items->raw.time_ns);
	}
	return now_ns;
}

static void renew(struct perf_drain *drain, u64 now_ns, bool with_trackers)
{
	struct timeline *timeline = drain->reader.timeline;
	struct pid_list processes = census_processes(timeline);

	attachment_renew(timeline->attachment, &processes, with_trackers);
	array_free(&processes);
	timeline->blind_ns = with_trackers ? now_ns : 0;
	drain->renewed_ns = now_ns;
}

static void put_horizon(struct perf_drain *drain, u64 now_ns, bool is_last)
{
	struct timeline *timeline = drain->reader.timeline;
	struct attachment *attachment = timeline->attachment;
	bool takes_census = now_ns >= drain->census_ns + CENSUS_EVERY_NS;

	census_review(timeline, now_ns, takes_census && !is_last);
	/* Settling first brings the CPU time up to date. */
	ledger_settle(timeline, drain->horizon_ns, now_ns, false);
	if (takes_census || is_last)
		census_compare_totals(timeline, now_ns, is_last);
	if (is_last) {
		census_remove_all(timeline, now_ns);
		ledger_settle(timeline, drain->horizon_ns, now_ns, true);
	}
	outbox_put(
		timeline->outbox, EVENT_HORIZON,
		&(union raw_event){ .horizon = { sent_until(timeline, now_ns), timeline->stats } });
	outbox_send(timeline->outbox);
	if (!is_last && cpu_rings_update(&attachment->rings, attachment->setup.cpus)) {
		if (!drain->reader.watcher)
			watcher_note_new_cpu(drain->watcher, drain->horizon_ns);
		renew(drain, drain->horizon_ns, true);
	}
	drain->horizon_ns = now_ns;
	if (takes_census) {
		drain->census_ns = now_ns;
		drain->switches_at_census = timeline->switches;
	}
}

static void adjust_samplers(struct perf_drain *drain, u64 now_ns)
{
	struct timeline *timeline = drain->reader.timeline;
	struct attachment *attachment = timeline->attachment;
	u64 period = attachment->setup.period_ns, shortest = drain->shortest_period_ns;
	u64 wanted = max_u64(drain->reader.asked_period_ns,
			     min_u64(shortest + shortest / 10, MAX_PERIOD_NS));
	bool is_off = shortest > period || wanted < period - period / 4;
	u8 wakes;

	timeline->switches_often |= timeline->switches - drain->switches_at_census >
				    MOST_SWITCHES_TO_WAKE_FOR + 2 * CENSUS_EVERY_NS / period;
	wakes = timeline_wanted_wakes(timeline);
	if (now_ns < drain->renewed_ns + max_u64(RENEW_AFTER_NS, RENEW_AFTER_PERIODS * period))
		is_off = false;
	if (!timeline->by_tid.count || timeline->blind_ns ||
	    (!is_off && wakes == attachment->wakes))
		return;
	attachment->setup.period_ns = is_off ? wanted : period;
	attachment->wakes = wakes;
	renew(drain, now_ns, false);
}

static bool has_to_look(const struct timeline *timeline)
{
	const struct attachment *attachment = timeline->attachment;

	if (timeline->interpreted->has_any && attachment->setup.mode == MODE_CPU)
		return !attachment->wakes;
	if (timeline->interpreted->has_any)
		return !(attachment->wakes & WAKES_ON_SWITCH) || timeline->to_read.count;
	return attachment->setup.mode != MODE_CPU &&
	       (!timeline->symbols || !attachment_samples_switches(attachment) ||
		timeline->to_read.count);
}

static u64 next_lap_ns(const struct perf_drain *drain, u64 now_ns)
{
	const struct source_setup *setup = &drain->reader.timeline->attachment->setup;
	u64 next = drain->horizon_ns + setup->read_every_ms * NS_PER_MS;
	u64 pause = min_u64(earlier_by(now_ns, drain->reader.last_ns) / 8, QUIET_LOOK_NS);

	if (drain->reader.watcher)
		next = min_u64(next, now_ns + FEED_EVERY_NS);
	/* A wait that began while the events were renewed has woken nobody. */
	if (has_to_look(drain->reader.timeline) || drain->renewed_ns == now_ns)
		next = min_u64(next,
			       now_ns + max_u64(pause, min_u64(setup->period_ns, LOOK_EVERY_NS)));
	return next;
}

static void sleep_until(struct perf_drain *drain, u64 time_ns)
{
	struct pollfd fds[] = { { drain->reader.timeline->attachment->rings.epoll_fd, POLLIN, 0 },
				{ drain->wake_fd, POLLIN, 0 } };
	struct timespec length = timespec_of(earlier_by(time_ns, monotonic_ns()));

	if (ppoll(fds, ARRAY_SIZE(fds), &length, NULL) > 0 && fds[1].revents)
		eventfd_read(drain->wake_fd, &(eventfd_t){ 0 });
}

static void publish_stats(struct perf_drain *drain)
{
	pthread_mutex_lock(&drain->lock);
	drain->stats = drain->reader.timeline->stats;
	drain->stats.period_ns = drain->reader.timeline->attachment->setup.period_ns;
	pthread_mutex_unlock(&drain->lock);
}

static bool targets_are_gone(const struct timeline *timeline)
{
	return targets_are_named(timeline->attachment->setup.targets) && timeline->has_begun &&
	       !timeline->by_tid.count;
}

/* Events end before a process frees its memory. A command stays for us to read what that took. */
static void await_teardown(struct perf_drain *drain)
{
	const struct source_targets *targets = drain->reader.timeline->attachment->setup.targets;
	struct thread_stat stat;

	while (targets->kind == TARGET_COMMAND && !drain->is_stopped &&
	       thread_read_stat(targets->ids->items[0], &stat) && stat.is_exiting &&
	       stat.state != 'Z')
		sleep_until(drain, monotonic_ns() + NS_PER_MS);
}

/*
 * At any nice value, a thread that wakes may wait tens of milliseconds for a busy CPU. Rings overflow
 * meanwhile, and an interpreter moves on. But a drain with much to do must not starve its targets.
 */
static void choose_policy(struct perf_drain *drain, u64 now_ns)
{
	u64 used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	bool is_light = used_ns - drain->used_ns <= (now_ns - drain->horizon_ns) / 2;

	background_set_realtime(is_light);
	drain->used_ns = used_ns;
}

static void *run(void *argument)
{
	struct perf_drain *drain = argument;
	struct timeline *timeline = drain->reader.timeline;
	u64 now, horizon_every_ns = timeline->attachment->setup.read_every_ms * NS_PER_MS;

	watchdog_become_reader();
	background_set_realtime(true);
	prctl(PR_SET_TIMERSLACK, 1);
	/* A command's first thread is told of by its exec. */
	if (timeline->attachment->setup.targets->kind != TARGET_COMMAND) {
		census_take(timeline, timeline->stats.start_ns, false);
		timeline->has_begun = true;
	}
	for (;;) {
		bool is_last = drain->is_stopped,
		     is_hurried = atomic_exchange(&drain->is_hurried, false), is_behind;

		now = monotonic_ns();
		records_read(&drain->reader, now);
		is_behind = look_at_threads(timeline, now);
		if (is_last || targets_are_gone(timeline))
			break;
		if (is_hurried || now >= drain->horizon_ns + horizon_every_ns) {
			choose_policy(drain, now);
			put_horizon(drain, now, false);
		}
		adjust_samplers(drain, now);
		publish_stats(drain);
		if (!is_behind)
			sleep_until(drain, next_lap_ns(drain, now));
	}
	await_teardown(drain);
	/* One more lap shows whether what was read just now holds. */
	now = monotonic_ns();
	records_read(&drain->reader, now);
	timeline->outbox->may_wait = true;
	put_horizon(drain, now, true);
	publish_stats(drain);
	outbox_end(timeline->outbox);
	attachment_close(timeline->attachment);
	return NULL;
}

int perf_drain_start(struct perf_drain *drain, struct error *err)
{
	struct timeline *timeline = drain->reader.timeline;
	u64 now;

	/*
	 * Growing a heap takes the lock of our address space, which a thread that names frames on idle time
	 * may hold for long. So the drain's heap starts out large, and its blocks come from there.
	 */
	mallopt(M_TOP_PAD, READY_HEAP_BYTES);
	mallopt(M_MMAP_THRESHOLD, 2 * sizeof(struct block));
	attachment_start(timeline->attachment);
	now = monotonic_ns();
	cpu_totals_start(&timeline->totals, &timeline->attachment->setup);
	timeline->stats.start_ns = timeline->stats.end_ns = now;
	drain->horizon_ns = drain->census_ns = drain->reader.last_ns = now;
	publish_stats(drain);
	if (background_start(&drain->thread, "hrsample-drain", run, drain))
		return 0;
	return fail(err, "cannot start a thread; raise the limit on processes (ulimit -u)");
}

void perf_drain_wake(struct perf_drain *drain)
{
	eventfd_write(drain->wake_fd, 1);
}

struct source_stats perf_drain_stats(struct perf_drain *drain)
{
	struct source_stats stats;

	pthread_mutex_lock(&drain->lock);
	stats = drain->stats;
	pthread_mutex_unlock(&drain->lock);
	return stats;
}
