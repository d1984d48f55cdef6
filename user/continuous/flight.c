// SPDX-License-Identifier: GPL-2.0-or-later
#include "continuous/flight.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "continuous/flush_barrier.h"
#include "continuous/backlog.h"
#include "continuous/segment.h"

#define SLICE_NS (400 * NS_PER_MS)
#define AFTERMATH_NS (3 * NS_PER_SEC)
#define CPU_WINDOW_NS NS_PER_SEC
#define MAX_PENDING 8
/* A large window is written over several steps, so that the rings are never left waiting. */
#define WORK_PER_STEP_NS (30 * NS_PER_MS)
/* Something is forgotten a little after its last sample, which a slice may hold for a while yet. */
#define CATALOG_LAG_NS (2 * NS_PER_SEC)

struct snapshot {
	char *cause;
	u64 due_ns; /* it ends at the first step from then on */
	bool has_ended;
	struct account at_end;
	struct flush_barrier barrier;
};

/* A snapshot, or the last window, on its way into a file. */
struct replay {
	struct segment *segment;
	int fd;
	size_t next_slice;
};

struct flight {
	struct flight_setup setup;
	const struct run *run;
	struct catalog catalog;
	struct catalog_changes changes;
	struct open_waits open_waits;
	struct backlog backlog;
	bool was_shortened;

	ARRAY(struct snapshot) pending; /* oldest first */
	struct replay replay; /* of the first of those, if it has a segment */

	u64 latest_event_ns, quiet_until_ns;
	bool cpu_was_high, has_said_quiet;
};

void flight_destroy(struct flight *flight)
{
	if (!flight)
		return;
	array_for_each(snapshot, &flight->pending)
		free(snapshot->cause);
	array_free(&flight->pending);
	segment_destroy(flight->replay.segment);
	backlog_free(&flight->backlog);
	array_free(&flight->changes);
	open_waits_free(&flight->open_waits);
	catalog_deinit(&flight->catalog);
	free(flight);
}

/* Takes the cause over. */
static void ask_for_snapshot(struct flight *flight, u64 due_ns, char *cause)
{
	if (flight->pending.count < MAX_PENDING) {
		array_push(&flight->pending, (struct snapshot){ .cause = cause, .due_ns = due_ns });
		return;
	}
	notice("no snapshot for %s: %d are still being made", cause, MAX_PENDING);
	free(cause);
}

/* One event can be seen several times, as a long wait is; its time tells it from a new one. */
static bool trigger_fires(struct flight *flight, u64 event_ns)
{
	if (event_ns <= flight->latest_event_ns)
		return false;
	flight->latest_event_ns = event_ns;
	if (event_ns < flight->quiet_until_ns) {
		if (!flight->has_said_quiet)
			notice("--dump-on fired again; it makes no snapshot for another %s (--dump-interval)",
			       format_duration(flight->quiet_until_ns - event_ns).text);
		flight->has_said_quiet = true;
		return false;
	}
	flight->quiet_until_ns = event_ns + flight->setup.quiet_ns;
	flight->has_said_quiet = false;
	return true;
}

static u64 aftermath(const struct flight *flight)
{
	return min_u64(AFTERMATH_NS, flight->setup.keep_ns / 3);
}

/* A thread that was waiting before the recording began is idle, not stalled. */
static void check_wait(void *context, const struct sample *wait, const u32 *frames, u32 depth)
{
	struct flight *flight = context;
	u64 end_ns = wait->flags & SAMPLE_OPEN ? run_elapsed_ns(flight->run) :
						 wait->time_ns + wait->duration_ns;
	u64 event_ns = wait->time_ns + flight->setup.wait_ns;
	const struct thread *thread;

	(void)frames;
	(void)depth;
	if (!wait->time_ns || end_ns < event_ns || !trigger_fires(flight, event_ns))
		return;
	thread = map_get_pointer(&flight->catalog.threads, wait->thread);
	ask_for_snapshot(flight, end_ns + aftermath(flight),
			 xasprintf("a wait of %s%s in thread %u (%s)",
				   format_duration(end_ns - wait->time_ns).text,
				   wait->flags & SAMPLE_OPEN ? " or more" : "",
				   thread ? thread->tid : 0, thread ? thread->name : "?"));
}

/* It fires when the load rises past the mark, not for as long as it stays there. */
static void check_cpu(struct flight *flight, u64 now)
{
	const struct slice *then =
		&flight->backlog.slices
			 .items[backlog_find(&flight->backlog, earlier_by(now, CPU_WINDOW_NS))];
	double used = (double)flight->run->account.count[COUNT_CPU_NS] -
		      (double)then->before.count[COUNT_CPU_NS];
	double percent = 100 * used / (double)max_u64(now - slice_start(then), CPU_WINDOW_NS);
	bool is_high = percent >= flight->setup.cpu_percent;

	if (is_high && !flight->cpu_was_high && trigger_fires(flight, now))
		ask_for_snapshot(flight, now + aftermath(flight),
				 xasprintf("a load of %.0f%% of a CPU", percent));
	flight->cpu_was_high = is_high;
}

static void on_sample(void *context, const struct sample *sample, const u32 *frames, u32 depth)
{
	struct flight *flight = context;

	if (flight->run->header.mode != MODE_CPU)
		open_waits_note(&flight->open_waits, &flight->catalog, sample, frames, depth);
	if (sample->flags & SAMPLE_OPEN)
		return;
	backlog_add(&flight->backlog, sample, frames, depth);
	if (flight->setup.wait_ns && sample->duration_ns >= flight->setup.wait_ns &&
	    !(sample->flags & (SAMPLE_LOST | SAMPLE_TASK)))
		check_wait(flight, sample, frames, depth);
}

struct flight *flight_create(const struct flight_setup *setup)
{
	struct flight *flight = xcalloc(1, sizeof(*flight));

	flight->setup = *setup;
	catalog_init(&flight->catalog, on_sample, flight);
	backlog_begin_slice(&flight->backlog, &(struct account){ 0 });
	return flight;
}

struct sink *flight_sink(struct flight *flight)
{
	return &flight->catalog.sink;
}

void flight_begin(struct flight *flight, const struct run *run)
{
	flight->run = run;
}

/* A window starts with a slice, for which the account is known. Only a slice of idle time is long. */
static int begin_replay(struct flight *flight, int fd, const struct account *at_end,
			struct error *err)
{
	u64 wanted_ns = earlier_by(at_end->count[COUNT_ELAPSED_NS], flight->setup.keep_ns);
	size_t first = backlog_find(&flight->backlog, wanted_ns);
	const struct slice *slice = &flight->backlog.slices.items[first];
	struct recording_header header = run_header_by_todays_clock(flight->run);

	flight->replay = (struct replay){ .fd = fd, .next_slice = first };
	flight->replay.segment =
		segment_create(fd, &flight->catalog, &header,
			       max_u64(slice_start(slice), earlier_by(wanted_ns, 2 * SLICE_NS)),
			       &slice->before, err);
	if (!flight->replay.segment)
		return -1;
	segment_end(flight->replay.segment, at_end);
	return 0;
}

/* Returns 1 if there is more to do. Later slices count too: they hold the ends of its waits. */
static int go_on_with_replay(struct flight *flight, u64 deadline_ns, struct error *err)
{
	struct replay *replay = &flight->replay;

	while (replay->next_slice < flight->backlog.slices.count) {
		if (monotonic_ns() > deadline_ns)
			return 1;
		slice_replay(&flight->backlog.slices.items[replay->next_slice++], segment_add,
			     replay->segment);
		if (segment_is_full(replay->segment) && segment_flush(replay->segment, NULL, err))
			return -1;
	}
	open_waits_each(&flight->open_waits, segment_add, replay->segment);
	return segment_finish(replay->segment, err);
}

static int begin_snapshot(struct flight *flight, const struct snapshot *snapshot, struct error *err)
{
	int fd = memfd_create("hrsample-snapshot", MFD_CLOEXEC);
	char *note;

	flight->replay.fd = fd;
	if (fd < 0)
		return fail(err, "%m");
	if (begin_replay(flight, fd, &snapshot->at_end, err))
		return -1;
	note = xasprintf("this snapshot was taken for %s", snapshot->cause);
	segment_add_note(flight->replay.segment, note);
	free(note);
	return 0;
}

/* Returns whether the first pending snapshot has been dealt with. */
static bool work_on_snapshot(struct flight *flight, u64 deadline_ns)
{
	struct snapshot *snapshot = flight->pending.items;
	struct error err;
	int result = flight->replay.segment ? 0 : begin_snapshot(flight, snapshot, &err);

	result = result ?: go_on_with_replay(flight, deadline_ns, &err);
	if (result > 0)
		return false;
	if (!result) {
		flight->setup.save(flight->setup.context, flight->replay.fd,
				   run_header_by_todays_clock(flight->run).start_realtime_ns +
					   snapshot->barrier.until_ns,
				   snapshot->cause);
	} else {
		notice("no snapshot for %s: %s", snapshot->cause, err.text);
		if (flight->replay.fd >= 0)
			close(flight->replay.fd);
	}
	segment_destroy(flight->replay.segment);
	flight->replay.segment = NULL;
	free(snapshot->cause);
	array_drop_first(&flight->pending, 1);
	return true;
}

static void end_due_snapshots(struct flight *flight, u64 due_ns)
{
	array_for_each(snapshot, &flight->pending) {
		if (snapshot->has_ended || snapshot->due_ns > due_ns)
			continue;
		snapshot->has_ended = true;
		snapshot->at_end = flight->run->account;
		snapshot->barrier.until_ns = run_elapsed_ns(flight->run);
	}
}

static void drop_old_slices(struct flight *flight, u64 now)
{
	struct backlog *backlog = &flight->backlog;
	u64 needed_ns = now;

	array_for_each(snapshot, &flight->pending) {
		if (snapshot->has_ended)
			needed_ns = min_u64(needed_ns, snapshot->barrier.until_ns);
	}
	needed_ns = earlier_by(needed_ns, max_u64(flight->setup.keep_ns, CPU_WINDOW_NS));
	while (backlog->slices.count > 2 && !flight->replay.segment) {
		bool is_old = slice_start(&backlog->slices.items[1]) <= needed_ns;

		if (!is_old && backlog->size <= flight->setup.max_bytes)
			break;
		if (!is_old && !flight->was_shortened)
			notice("the window holds only %s, which fills its %s; raise --max-size, or lower the rate",
			       format_duration(now - slice_start(backlog->slices.items)).text,
			       format_size(flight->setup.max_bytes).text);
		flight->was_shortened |= !is_old;
		backlog_drop_oldest(backlog);
	}
	catalog_collect(&flight->catalog, now,
			earlier_by(slice_start(backlog->slices.items), CATALOG_LAG_NS));
	open_waits_collect(&flight->open_waits, &flight->catalog);
}

static void pass_on_names(struct flight *flight)
{
	catalog_take_changes(&flight->catalog, &flight->changes);
	if (flight->replay.segment)
		segment_rename(flight->replay.segment, &flight->changes);
}

void flight_step(struct flight *flight, bool snapshot_now)
{
	struct backlog *backlog = &flight->backlog;
	u64 now = run_elapsed_ns(flight->run);

	pass_on_names(flight);
	if (snapshot_now)
		ask_for_snapshot(flight, now, xstrdup("SIGUSR2"));
	if (flight->setup.cpu_percent)
		check_cpu(flight, now);
	end_due_snapshots(flight, now);
	if (now >= slice_start(&backlog->slices.items[backlog->slices.count - 1]) + SLICE_NS) {
		if (flight->setup.wait_ns)
			open_waits_each(&flight->open_waits, check_wait, flight);
		backlog_begin_slice(backlog, &flight->run->account);
		drop_old_slices(flight, now);
	}
	if (flight->pending.count && flight->pending.items->has_ended &&
	    flush_barrier_is_passed(&flight->pending.items->barrier, flight->run))
		work_on_snapshot(flight, monotonic_ns() + WORK_PER_STEP_NS);
}

int flight_finish(struct flight *flight, int fd, struct account *account, u64 *bytes,
		  struct error *err)
{
	pass_on_names(flight);
	end_due_snapshots(flight, UINT64_MAX);
	while (flight->pending.count)
		work_on_snapshot(flight, UINT64_MAX);
	if (begin_replay(flight, fd, &flight->run->account, err) ||
	    go_on_with_replay(flight, UINT64_MAX, err))
		return -1;
	*account = *segment_account(flight->replay.segment);
	*bytes = segment_bytes_written(flight->replay.segment);
	return 0;
}
