// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/watcher.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/background.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/map.h"
#include "capture/side_band.h"
#include "process/procfs.h"
#include "process/watchdog.h"

#define WAKEUPS_A_CALL 64

enum watch {
	WATCH_CHOSEN, /* the processes given to watcher_follow() */
	WATCH_DESCENDANTS, /* and those that they start */
	WATCH_ALL,
};

struct watcher {
	struct binaries *binaries;
	struct mapping_hook hook;
	struct process_hook on_change;
	enum watch watch;
	size_t first_ring_size;
	int epoll_fd, wake_fd;
	bool has_thread;
	pthread_t thread;
	bool quits; /* atomic */
	u64 new_cpu_since_ns; /* atomic; 0 if the rings cover every CPU */

	/* Whoever feeds it must not wait while files are opened. A record follows its time. */
	pthread_mutex_t feeding;
	ARRAY(u64) fed;

	pthread_mutex_t lock; /* for all that follows */
	struct side_band band;
	struct map followed; /* PID to the time since which it is */
	struct changes changes;
	u64 last_record_ns;
	u64 blind_since_ns; /* records were lost from about then on; 0 if none were */
	u64 lost;
};

static bool is_followed(const struct watcher *watcher, u32 pid)
{
	return pid && (watcher->watch == WATCH_ALL || map_get(&watcher->followed, pid));
}

static void tell_of(const struct watcher *watcher, u32 pid, enum process_news news, u32 parent)
{
	if (watcher->on_change.call)
		watcher->on_change.call(watcher->on_change.context, pid, news, parent);
}

static void add_mapping(struct watcher *watcher, const struct mapping_report *report, u64 since_ns)
{
	struct mapping mapping = {
		.start = report->start,
		.end = report->end,
		.offset = report->offset,
		.from_ns = since_ns,
		.binary = binaries_get(watcher->binaries, report),
	};

	/* It would pass for generated code, whose callers are looked for on the stack. */
	if (!strcmp(report->path, "[uprobes]"))
		return;
	watcher->hook.call(watcher->hook.context, report->pid, &mapping);
	if (mapping.binary)
		tell_of(watcher, report->pid, PROCESS_MAPPED, 0);
	array_push(&watcher->changes, (struct change){ .kind = CHANGE_MAPPING,
						       .pid = report->pid,
						       .time_ns = since_ns,
						       .mapping = mapping });
}

static void on_mmap(struct watcher *watcher, struct cursor *body, u64 time_ns)
{
	struct mapping_report report = { .time_ns = time_ns };
	u32 major;

	report.pid = cursor_fixed(body, 4);
	report.tid = cursor_fixed(body, 4);
	report.start = cursor_fixed(body, 8);
	report.end = report.start + cursor_fixed(body, 8);
	report.offset = cursor_fixed(body, 8);
	major = cursor_fixed(body, 4);
	report.device = makedev(major, cursor_fixed(body, 4));
	report.inode = cursor_fixed(body, 8);
	report.inode_generation = cursor_fixed(body, 8);
	cursor_take(body, 8); /* protection and flags */
	report.path = cursor_string(body);
	if (!body->failed && is_followed(watcher, report.pid))
		add_mapping(watcher, &report, time_ns);
}

static void on_task(struct watcher *watcher, struct cursor *body, bool is_fork, u64 time_ns)
{
	u32 pid = cursor_fixed(body, 4), parent = cursor_fixed(body, 4),
	    tid = cursor_fixed(body, 4);
	struct change change = {
		.kind = CHANGE_THREAD_EXIT, .pid = pid, .other = tid, .time_ns = time_ns
	};

	if (!pid || (is_fork && pid != tid))
		return;
	if (is_fork && (watcher->watch == WATCH_CHOSEN || !is_followed(watcher, parent)) &&
	    watcher->watch != WATCH_ALL) {
		/* A stranger has got the PID of a process that we followed. */
		if (map_get(&watcher->followed, pid) < time_ns)
			map_remove(&watcher->followed, pid);
		return;
	}
	if (is_fork) {
		map_set(&watcher->followed, pid, time_ns);
		change.kind = CHANGE_FORK;
		change.other = parent;
		tell_of(watcher, pid, PROCESS_FORKED, parent);
	}
	array_push(&watcher->changes, change);
}

static void on_comm(struct watcher *watcher, struct cursor *body, bool is_exec, u64 time_ns)
{
	struct change change = { .kind = is_exec ? CHANGE_EXEC : CHANGE_THREAD_NAME,
				 .time_ns = time_ns };

	change.pid = cursor_fixed(body, 4);
	change.other = cursor_fixed(body, 4);
	if (!is_followed(watcher, change.pid))
		return;
	if (is_exec)
		tell_of(watcher, change.pid, PROCESS_EXECED, 0);
	else
		change.name = xstrdup(cursor_string(body));
	array_push(&watcher->changes, change);
}

static void on_kernel_code(struct watcher *watcher, struct cursor *body, u64 time_ns)
{
	struct change change = { .kind = CHANGE_KERNEL_CODE, .time_ns = time_ns };

	change.mapping.start = cursor_fixed(body, 8);
	change.mapping.end = change.mapping.start + cursor_fixed(body, 4);
	cursor_take(body, 2); /* its type */
	if (!(cursor_fixed(body, 2) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		change.name = xstrdup(cursor_string(body));
	array_push(&watcher->changes, change);
}

/* A ring knows when it filled up, which can be long before it tells. */
static void on_lost(struct watcher *watcher, const struct perf_ring *ring, struct cursor *body,
		    u64 time_ns)
{
	u64 since_ns = ring && ring->gap_ns ? ring->gap_ns : watcher->last_record_ns ?: time_ns;

	cursor_take(body, 8); /* the event's id */
	watcher->lost += cursor_fixed(body, 8);
	watcher->blind_since_ns = min_u64(watcher->blind_since_ns ?: since_ns, since_ns);
}

static void on_record(void *context, const struct perf_ring *ring,
		      const struct perf_event_header *record, u64 time_ns)
{
	struct cursor body = cursor_over(record + 1, record->size - sizeof(*record));
	struct watcher *watcher = context;

	switch (record->type) {
	case PERF_RECORD_MMAP2:
		on_mmap(watcher, &body, time_ns);
		break;
	case PERF_RECORD_COMM:
		on_comm(watcher, &body, record->misc & PERF_RECORD_MISC_COMM_EXEC, time_ns);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		on_task(watcher, &body, record->type == PERF_RECORD_FORK, time_ns);
		break;
	case PERF_RECORD_KSYMBOL:
		on_kernel_code(watcher, &body, time_ns);
		break;
	case PERF_RECORD_LOST:
		on_lost(watcher, ring, &body, time_ns);
		break;
	default:
		break;
	}
	watcher->last_record_ns = time_ns;
}

struct snapshot {
	struct watcher *watcher;
	u64 since_ns;
};

static void on_snapshot_mapping(void *context, const struct mapping_report *report)
{
	const struct snapshot *snapshot = context;

	add_mapping(snapshot->watcher, report, snapshot->since_ns);
}

/* Records that are still in the rings are applied on top of this, which leads to the same state. */
static void take_snapshot(struct watcher *watcher, u32 pid, u64 since_ns)
{
	procfs_read_mappings(pid, on_snapshot_mapping, &(struct snapshot){ watcher, since_ns });
}

static void open_rings(struct watcher *watcher, struct side_band *band)
{
	int failure = side_band_open(band, watcher->first_ring_size, watcher->epoll_fd);

	if (failure)
		notice("perf_event_open failed (%s), so short-lived processes and code that is loaded from "
		       "now on may lack names; allow it for whole results",
		       strerror(failure));
}

/* The two sets overlap for a moment. A record that comes twice does no harm. */
static void reopen_rings(struct watcher *watcher, u64 since_ns)
{
	struct side_band fresh;

	open_rings(watcher, &fresh);
	side_band_read(&watcher->band, on_record, watcher);
	side_band_close(&watcher->band);
	watcher->band = fresh;
	watcher->blind_since_ns = min_u64(watcher->blind_since_ns ?: since_ns, since_ns);
}

/* This can take long, so the rings are read in between, or they would overflow once more. */
static void snapshot_all(struct watcher *watcher)
{
	u64 since_ns = watcher->blind_since_ns;
	struct pid_list pids = { 0 };

	watcher->blind_since_ns = 0;
	map_for_each(slot, &watcher->followed)
		array_push(&pids, (u32)slot->key);
	array_for_each(pid, &pids) {
		if (map_get(&watcher->followed, *pid))
			take_snapshot(watcher, *pid, since_ns);
		side_band_read(&watcher->band, on_record, watcher);
	}
	array_free(&pids);
}

static void read_fed(struct watcher *watcher)
{
	u64 *words;
	size_t count;

	pthread_mutex_lock(&watcher->feeding);
	words = watcher->fed.items;
	count = watcher->fed.count;
	watcher->fed = (typeof(watcher->fed)){ 0 };
	pthread_mutex_unlock(&watcher->feeding);
	for (size_t at = 0; at < count;) {
		const struct perf_event_header *record = (const void *)(words + at + 1);

		on_record(watcher, NULL, record, words[at]);
		at += 1 + record->size / sizeof(u64);
	}
	free(words);
}

/* Returns how many there were. */
static int note_wakeups(struct watcher *watcher, const struct epoll_event *events, int count)
{
	for (int i = 0; i < count; i++) {
		if (events[i].data.u32)
			side_band_note_wakeup(&watcher->band, events[i].data.u32 - 1);
	}
	return count;
}

/* Only the watcher's thread may do this, since it may hold wake-ups that it has yet to note. */
static bool read_woken(struct watcher *watcher)
{
	struct epoll_event events[WAKEUPS_A_CALL];
	u64 now_ns = monotonic_ns();

	/* Those that were there first come first, so more than one for each ring are not needed. */
	for (size_t left = watcher->band.all.count / WAKEUPS_A_CALL + 1; left; left--) {
		int count = epoll_wait(watcher->epoll_fd, events, WAKEUPS_A_CALL, 0);

		if (note_wakeups(watcher, events, count) < WAKEUPS_A_CALL)
			break;
	}
	return side_band_read_woken(&watcher->band, now_ns, on_record, watcher);
}

static bool read_all(struct watcher *watcher)
{
	return side_band_read(&watcher->band, on_record, watcher);
}

/* Returns whether work is left, such as records that were written meanwhile. */
static bool collect(struct watcher *watcher, bool (*read_rings)(struct watcher *watcher))
{
	bool more = read_rings(watcher);
	u64 new_cpu_since_ns = __atomic_exchange_n(&watcher->new_cpu_since_ns, 0, __ATOMIC_RELAXED);

	read_fed(watcher);
	if (new_cpu_since_ns)
		reopen_rings(watcher, new_cpu_since_ns);
	if (watcher->watch != WATCH_ALL)
		side_band_expect(&watcher->band, watcher->followed.count);
	if (!watcher->blind_since_ns)
		return more;
	snapshot_all(watcher);
	return true;
}

static void *run(void *argument)
{
	struct watcher *watcher = argument;
	struct epoll_event event;

	watchdog_become_reader();
	for (bool more = false; !__atomic_load_n(&watcher->quits, __ATOMIC_RELAXED);) {
		int count = epoll_wait(watcher->epoll_fd, &event, 1, more ? 1 : -1);

		pthread_mutex_lock(&watcher->lock);
		note_wakeups(watcher, &event, count);
		more = collect(watcher, read_woken);
		pthread_mutex_unlock(&watcher->lock);
	}
	return NULL;
}

static enum watch watch_for(const struct source_targets *targets)
{
	if (targets->kind == TARGET_THREADS || targets->kind == TARGET_KERNEL_THREADS)
		return WATCH_CHOSEN;
	if (!targets->processes.count)
		return WATCH_ALL;
	return targets->no_inherit ? WATCH_CHOSEN : WATCH_DESCENDANTS;
}

struct watcher *watcher_start(struct binaries *binaries, const struct source_targets *targets,
			      struct mapping_hook hook, bool is_fed)
{
	struct watcher *watcher = xcalloc(1, sizeof(*watcher));
	struct epoll_event wake = { .events = EPOLLIN | EPOLLET };

	watcher->binaries = binaries;
	watcher->hook = hook;
	watcher->on_change = targets->on_change;
	watcher->watch = watch_for(targets);
	watcher->first_ring_size =
		side_band_first_size(sysconf(_SC_NPROCESSORS_ONLN),
				     watcher->watch == WATCH_ALL && targets->kind != TARGET_CGROUP);
	watcher->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	watcher->wake_fd = eventfd(0, EFD_CLOEXEC);
	pthread_mutex_init(&watcher->feeding, NULL);
	pthread_mutex_init(&watcher->lock, NULL);
	if (!is_fed)
		open_rings(watcher, &watcher->band);
	/* Without the thread, the rings are still read with each block of samples. */
	watcher->has_thread =
		!epoll_ctl(watcher->epoll_fd, EPOLL_CTL_ADD, watcher->wake_fd, &wake) &&
		background_start(&watcher->thread, "hrsample-watch", run, watcher);
	return watcher;
}

void watcher_feed(struct watcher *watcher, const struct perf_event_header *record, u64 time_ns)
{
	size_t count;

	pthread_mutex_lock(&watcher->feeding);
	count = watcher->fed.count;
	watcher->fed.count += 1 + record->size / sizeof(u64);
	array_reserve(&watcher->fed, watcher->fed.count)[count] = time_ns;
	memcpy(watcher->fed.items + count + 1, record, record->size);
	pthread_mutex_unlock(&watcher->feeding);
	if (!count)
		eventfd_write(watcher->wake_fd, 1);
}

void watcher_destroy(struct watcher *watcher)
{
	if (!watcher)
		return;
	if (watcher->has_thread) {
		__atomic_store_n(&watcher->quits, true, __ATOMIC_RELAXED);
		eventfd_write(watcher->wake_fd, 1);
		pthread_join(watcher->thread, NULL);
	}
	side_band_close(&watcher->band);
	close(watcher->epoll_fd);
	close(watcher->wake_fd);
	array_for_each(change, &watcher->changes)
		free(change->name);
	array_free(&watcher->changes);
	array_free(&watcher->fed);
	map_free(&watcher->followed);
	free(watcher);
}

static void start_following(struct watcher *watcher, u32 pid)
{
	collect(watcher, read_all);
	map_set(&watcher->followed, pid, monotonic_ns());
}

/* For a process that is about to exec, whose present mappings are of no interest. */
static void expect(struct watcher *watcher, u32 pid)
{
	pthread_mutex_lock(&watcher->lock);
	start_following(watcher, pid);
	pthread_mutex_unlock(&watcher->lock);
}

void watcher_follow(struct watcher *watcher, u32 pid, u64 since_ns)
{
	pthread_mutex_lock(&watcher->lock);
	start_following(watcher, pid);
	take_snapshot(watcher, pid, since_ns);
	pthread_mutex_unlock(&watcher->lock);
}

void watcher_follow_targets(struct watcher *watcher, const struct source_targets *targets)
{
	struct pid_list pids = { 0 };

	array_for_each(pid, &targets->processes)
		array_push(&pids, *pid);
	if (watcher->watch == WATCH_ALL)
		procfs_list_processes(&pids);
	else if (watcher->watch == WATCH_DESCENDANTS && targets->kind == TARGET_PROCESSES)
		procfs_add_descendants(&pids);
	array_for_each(pid, &pids) {
		if (targets->kind == TARGET_COMMAND)
			expect(watcher, *pid);
		else
			watcher_follow(watcher, *pid, 0);
	}
	array_free(&pids);
}

void watcher_forget(struct watcher *watcher, u32 pid)
{
	pthread_mutex_lock(&watcher->lock);
	map_remove(&watcher->followed, pid);
	pthread_mutex_unlock(&watcher->lock);
}

void watcher_note_new_cpu(struct watcher *watcher, u64 since_ns)
{
	u64 none = 0;

	/* If an earlier time is still there, that covers this one. */
	__atomic_compare_exchange_n(&watcher->new_cpu_since_ns, &none, since_ns ?: 1, false,
				    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	eventfd_write(watcher->wake_fd, 1);
}

void watcher_take(struct watcher *watcher, struct changes *changes)
{
	struct changes emptied = { .items = changes->items, .capacity = changes->capacity };

	pthread_mutex_lock(&watcher->lock);
	collect(watcher, read_all);
	*changes = watcher->changes;
	watcher->changes = emptied;
	pthread_mutex_unlock(&watcher->lock);
}

u64 watcher_lost(struct watcher *watcher)
{
	u64 lost;

	pthread_mutex_lock(&watcher->lock);
	lost = watcher->lost;
	pthread_mutex_unlock(&watcher->lock);
	return lost;
}
