// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/flight.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "pipeline/settling.h"
#include "recording/backlog.h"
#include "recording/piece.h"

#define SLICE_NS (400 * NS_PER_MS)
#define AFTERMATH_NS (3 * NS_PER_SEC)
#define CPU_WINDOW_NS NS_PER_SEC
#define MOST_PENDING 8
/* A large window is written over several steps, so that the rings are never left waiting. */
#define WORK_PER_STEP_NS (30 * NS_PER_MS)
/* Something is forgotten a little after its last sample, which a slice may hold for a while yet. */
#define CATALOG_LAG_NS (2 * NS_PER_SEC)

struct snapshot {
	char *cause;
	u64 due_ns; /* it ends at the first step from then on */
	bool has_ended;
	struct account at_end;
	struct settling settling;
};

/* A snapshot, or the last window, on its way into a file. */
struct replay {
	struct piece *piece;
	int fd;
	size_t next_slice;
};

struct flight {
	struct flight_setup setup;
	struct session *session;
	struct catalog catalog;
	struct catalog_changes changes;
	struct open_waits open_waits;
	struct backlog backlog;
	bool was_shortened;

	ARRAY(struct snapshot) pending; /* oldest first */
	struct replay replay; /* of the first of those, if it has a piece */

	u64 latest_event_ns, quiet_until_ns;
	bool cpu_was_high, has_said_quiet;
};

struct flight *flight_create(const struct flight_setup *setup)
{
	struct flight *flight = xcalloc(1, sizeof(*flight));

	flight->setup = *setup;
	catalog_init(&flight->catalog);
	backlog_begin_slice(&flight->backlog, &(struct account){ 0 });
	return flight;
}

void flight_destroy(struct flight *flight)
{
	if (!flight)
		return;
	array_for_each(snapshot, &flight->pending)
		free(snapshot->cause);
	array_free(&flight->pending);
	piece_destroy(flight->replay.piece);
	backlog_free(&flight->backlog);
	array_free(&flight->changes);
	open_waits_free(&flight->open_waits);
	catalog_deinit(&flight->catalog);
	free(flight);
}

static u64 now_of(const struct flight *flight)
{
	return session_account(flight->session)->count[COUNT_ELAPSED_NS];
}

static u64 earlier_by(u64 time_ns, u64 span_ns)
{
	return max_u64(time_ns, span_ns) - span_ns;
}

/* Takes the cause over. */
static void ask_for_snapshot(struct flight *flight, u64 due_ns, char *cause)
{
	if (flight->pending.count < MOST_PENDING) {
		array_push(&flight->pending, (struct snapshot){ .cause = cause, .due_ns = due_ns });
		return;
	}
	notice("no snapshot for %s: %d are still being made", cause, MOST_PENDING);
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
	u64 end_ns = wait->flags & SAMPLE_OPEN ? now_of(flight) : wait->time_ns + wait->duration_ns;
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
	double used = (double)session_account(flight->session)->count[COUNT_CPU_NS] -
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

	if (session_header(flight->session)->mode != MODE_CPU)
		open_waits_note(&flight->open_waits, &flight->catalog, sample, frames, depth);
	if (sample->flags & SAMPLE_OPEN)
		return;
	backlog_add(&flight->backlog, sample, frames, depth);
	if (flight->setup.wait_ns && sample->duration_ns >= flight->setup.wait_ns &&
	    !(sample->flags & SAMPLE_LOST))
		check_wait(flight, sample, frames, depth);
}

struct relay flight_relay(struct flight *flight)
{
	return (struct relay){ &flight->catalog, on_sample, flight };
}

void flight_begin(struct flight *flight, struct session *session)
{
	flight->session = session;
}

/* A window starts with a slice, for which the account is known. Only a slice of idle time is long. */
static int begin_replay(struct flight *flight, int fd, const struct account *at_end,
			struct error *err)
{
	u64 wanted_ns = earlier_by(at_end->count[COUNT_ELAPSED_NS], flight->setup.keep_ns);
	size_t first = backlog_find(&flight->backlog, wanted_ns);
	const struct slice *slice = &flight->backlog.slices.items[first];
	struct recording_header header = header_by_todays_clock(flight->session);

	flight->replay = (struct replay){ .fd = fd, .next_slice = first };
	flight->replay.piece =
		piece_create(fd, &flight->catalog, &header,
			     max_u64(slice_start(slice), earlier_by(wanted_ns, 2 * SLICE_NS)),
			     &slice->before, err);
	if (!flight->replay.piece)
		return -1;
	piece_end(flight->replay.piece, at_end);
	return 0;
}

/* Returns 1 if there is more to do. Later slices count too: they hold the ends of its waits. */
static int go_on_with_replay(struct flight *flight, u64 deadline_ns, struct error *err)
{
	struct replay *replay = &flight->replay;

	while (replay->next_slice < flight->backlog.slices.count) {
		if (monotonic_ns() > deadline_ns)
			return 1;
		slice_replay(&flight->backlog.slices.items[replay->next_slice++], piece_add,
			     replay->piece);
		if (piece_is_full(replay->piece) && piece_flush(replay->piece, NULL, err))
			return -1;
	}
	open_waits_each(&flight->open_waits, piece_add, replay->piece);
	return piece_finish(replay->piece, err);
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
	piece_add_note(flight->replay.piece, note);
	free(note);
	return 0;
}

/* Returns whether the first pending snapshot has been dealt with. */
static bool work_on_snapshot(struct flight *flight, u64 deadline_ns)
{
	struct snapshot *snapshot = flight->pending.items;
	struct error err;
	int result = flight->replay.piece ? 0 : begin_snapshot(flight, snapshot, &err);

	result = result ?: go_on_with_replay(flight, deadline_ns, &err);
	if (result > 0)
		return false;
	if (!result) {
		flight->setup.save(flight->setup.context, flight->replay.fd,
				   session_start_by_todays_clock(flight->session) +
					   snapshot->settling.until_ns,
				   snapshot->cause);
	} else {
		notice("no snapshot for %s: %s", snapshot->cause, err.text);
		if (flight->replay.fd >= 0)
			close(flight->replay.fd);
	}
	piece_destroy(flight->replay.piece);
	flight->replay.piece = NULL;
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
		snapshot->at_end = *session_account(flight->session);
		snapshot->settling.until_ns = now_of(flight);
	}
}

static void drop_old_slices(struct flight *flight, u64 now)
{
	struct backlog *backlog = &flight->backlog;
	u64 needed_ns = now;

	array_for_each(snapshot, &flight->pending) {
		if (snapshot->has_ended)
			needed_ns = min_u64(needed_ns, snapshot->settling.until_ns);
	}
	needed_ns = earlier_by(needed_ns, max_u64(flight->setup.keep_ns, CPU_WINDOW_NS));
	while (backlog->slices.count > 2 && !flight->replay.piece) {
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
	if (flight->replay.piece)
		piece_rename(flight->replay.piece, &flight->changes);
}

void flight_step(struct flight *flight, bool snapshot_now)
{
	struct backlog *backlog = &flight->backlog;
	u64 now = session_current_account(flight->session)->count[COUNT_ELAPSED_NS];

	pass_on_names(flight);
	if (snapshot_now)
		ask_for_snapshot(flight, now, xstrdup("SIGUSR2"));
	if (flight->setup.cpu_percent)
		check_cpu(flight, now);
	end_due_snapshots(flight, now);
	if (now >= slice_start(&backlog->slices.items[backlog->slices.count - 1]) + SLICE_NS) {
		if (flight->setup.wait_ns)
			open_waits_each(&flight->open_waits, check_wait, flight);
		backlog_begin_slice(backlog, session_account(flight->session));
		drop_old_slices(flight, now);
	}
	if (flight->pending.count && flight->pending.items->has_ended &&
	    settling_is_over(&flight->pending.items->settling, flight->session))
		work_on_snapshot(flight, monotonic_ns() + WORK_PER_STEP_NS);
}

int flight_finish(struct flight *flight, int fd, struct account *account, u64 *bytes,
		  struct error *err)
{
	pass_on_names(flight);
	end_due_snapshots(flight, UINT64_MAX);
	while (flight->pending.count)
		work_on_snapshot(flight, UINT64_MAX);
	if (begin_replay(flight, fd, session_account(flight->session), err) ||
	    go_on_with_replay(flight, UINT64_MAX, err))
		return -1;
	*account = *piece_account(flight->replay.piece);
	*bytes = piece_bytes_written(flight->replay.piece);
	return 0;
}
