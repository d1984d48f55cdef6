// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/module/drain.h"

#include <errno.h>
#include <hrsampler/device.h>
#include <liburing.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/background.h"
#include "process/watchdog.h"

#define MAX_QUEUED 32

_Static_assert(BLOCK_BYTES >= 2 * (size_t)HRS_MAX_RECORD_SIZE, "a read must have room");

struct drain {
	int fd;
	bool has_uring;
	struct io_uring uring;
	pthread_t thread;
	struct watcher *watcher;
	struct hrs_drained last_drained;
	struct block_queue queue;
	int failure; /* set before the queue ends */
};

/* Not by waiting in io_uring_enter(), which shows on the whole machine as iowait and I/O pressure. */
static ssize_t read_by_uring(struct drain *drain, void *to)
{
	struct pollfd completed = { .fd = drain->uring.ring_fd, .events = POLLIN };
	struct io_uring_cqe *completion;
	ssize_t result;

	io_uring_prep_read(io_uring_get_sqe(&drain->uring), drain->fd, to, BLOCK_BYTES, -1);
	do {
		result = io_uring_submit(&drain->uring);
		if (result >= 0 && !io_uring_cq_ready(&drain->uring) && poll(&completed, 1, -1) < 0)
			result = -errno;
		if (result >= 0)
			result = io_uring_peek_cqe(&drain->uring, &completion);
	} while (result == -EINTR || result == -EAGAIN);
	if (result < 0)
		return result;
	result = completion->res;
	io_uring_cqe_seen(&drain->uring, completion);
	return result;
}

static ssize_t read_by_poll(struct drain *drain, void *to)
{
	struct pollfd readable = { .fd = drain->fd, .events = POLLIN };
	ssize_t size = poll(&readable, 1, -1) < 0 ? -1 : read(drain->fd, to, BLOCK_BYTES);

	return size < 0 ? -errno : size;
}

static void look_for_new_cpus(struct drain *drain, const struct block *block)
{
	const u8 *at = block->bytes, *end = at + block->size;
	const struct hrs_record *record = (const void *)at;
	const struct hrs_drained *drained;

	/* Only the last record of a read can tell. */
	while (record->size && record->size < (size_t)(end - at)) {
		at += record->size;
		record = (const void *)at;
	}
	if (record->type != HRS_RECORD_DRAINED || (size_t)(end - at) < sizeof(*drained))
		return;
	drained = (const void *)record;
	if (drained->cpu_starts != drain->last_drained.cpu_starts)
		watcher_note_new_cpu(drain->watcher, drain->last_drained.time_ns);
	drain->last_drained = *drained;
}

static void *run(void *argument)
{
	struct drain *drain = argument;
	struct block *block = block_create();
	ssize_t size;

	watchdog_become_reader();
	do {
		size = (drain->has_uring ? read_by_uring : read_by_poll)(drain, block->bytes);
		if (size > 0) {
			block->size = size;
			look_for_new_cpus(drain, block);
			block = block_queue_put(&drain->queue, block);
		}
	} while (size > 0 || size == -EINTR || size == -EAGAIN);
	free(block);
	drain->failure = (int)-size;
	block_queue_end(&drain->queue);
	return NULL;
}

/* A filter may allow making a ring and still forbid using it. */
static int set_up_uring(struct io_uring *uring)
{
	int result = io_uring_queue_init(2, uring, 0);

	if (result)
		return result;
	io_uring_prep_nop(io_uring_get_sqe(uring));
	result = io_uring_submit_and_wait(uring, 1);
	if (result < 0) {
		io_uring_queue_exit(uring);
		return result;
	}
	io_uring_cq_advance(uring, 1);
	return 0;
}

static void free_drain(struct drain *drain)
{
	block_queue_deinit(&drain->queue);
	if (drain->has_uring)
		io_uring_queue_exit(&drain->uring);
	free(drain);
}

struct drain *drain_start(int fd, struct watcher *watcher, struct error *err)
{
	struct drain *drain = xcalloc(1, sizeof(*drain));
	int result = set_up_uring(&drain->uring);

	drain->fd = fd;
	drain->watcher = watcher;
	drain->has_uring = !result;
	if (result)
		notice("io_uring is not available here (%s), so the rings are drained with poll and read",
		       strerror(-result));
	block_queue_init(&drain->queue, MAX_QUEUED);
	if (background_start(&drain->thread, "hrsample-drain", run, drain))
		return drain;
	fail(err, "cannot start a thread; raise the limit on processes (ulimit -u)");
	free_drain(drain);
	return NULL;
}

void drain_destroy(struct drain *drain)
{
	if (!drain)
		return;
	while (drain_next(drain))
		;
	pthread_join(drain->thread, NULL);
	free_drain(drain);
}

const char *drain_method(const struct drain *drain)
{
	return drain->has_uring ? "io_uring" : "read";
}

const struct block *drain_next(struct drain *drain)
{
	return block_queue_next(&drain->queue);
}

int drain_result(const struct drain *drain, struct error *err)
{
	if (!drain->failure)
		return 0;
	return fail(err, "cannot read " HRS_DEVICE_PATH ": %s; see dmesg",
		    strerror(drain->failure));
}
