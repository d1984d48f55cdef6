// SPDX-License-Identifier: GPL-2.0-or-later
#include "player.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "stream.h"

/* The stream's time stays ahead of the real clock, so a signal always counts at the next horizon. */
#define LEAD_NS (3600 * NS_PER_SEC)

struct player {
	struct source source;
	struct source_setup setup;
	FILE *in;
	u64 shift_ns;
	struct item item;
	bool holds_item; /* it has been read and not yet played */
	struct changes changes;
	struct source_stats stats;
	sem_t hurried;
	atomic_bool is_stopped;
};

static struct player *player_of(struct source *source)
{
	return (struct player *)source;
}

static int attach(struct source *source, const struct source_setup *setup, struct error *err)
{
	(void)err;
	player_of(source)->setup = *setup;
	source->period_ns = setup->period_ns;
	source->walks = setup->unwind != UNWIND_COPY;
	return 0;
}

static int start(struct source *source, struct error *err)
{
	struct player *player = player_of(source);

	stream_read(player->in, &player->item);
	if (player->item.kind != ITEM_HORIZON)
		return fail(err, "the stream does not say when it starts");
	/* By whole periods, so that each instant stays in a cell of its own. */
	player->shift_ns = monotonic_ns() + LEAD_NS - player->item.event.horizon.time_ns;
	player->shift_ns -= player->shift_ns % source->period_ns;
	player->stats.start_ns = player->item.event.horizon.time_ns + player->shift_ns;
	player->stats.end_ns = player->stats.start_ns;
	printf("start_realtime_us %lu\n", (clock_ns(CLOCK_REALTIME) + LEAD_NS) / NS_PER_US);
	fflush(stdout);
	return 0;
}

/* The process that mapped the file is gone, or never was, so this one stands in for it. */
static struct binary *open_binary(struct binaries *binaries, const char *path)
{
	struct mapping_report report = { .pid = getpid(), .tid = getpid(), .path = path };
	int fd = *path == '/' ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	struct stat status;

	if (fd < 0)
		return NULL;
	fstat(fd, &status);
	report.start = (uintptr_t)mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0);
	report.end = report.start + 4096;
	report.device = status.st_dev;
	report.inode = status.st_ino;
	close(fd);
	return binaries_get(binaries, &report);
}

static void note_change(struct player *player, struct change change, const char *path)
{
	change.name = change.name ? xstrdup(change.name) : NULL;
	if (change.kind == CHANGE_MAPPING) {
		change.mapping.binary = open_binary(player->setup.binaries, path);
		if (runtimes_suspect(&change.mapping))
			runtimes_examine(player->setup.runtimes, &change.mapping,
					 &(struct runtime_instance){ 0 });
	}
	array_push(&player->changes, change);
}

static const struct item *peek(struct player *player)
{
	if (!player->holds_item) {
		stream_read(player->in, &player->item);
		item_shift(&player->item, player->shift_ns);
		player->holds_item = true;
	}
	return &player->item;
}

/* Changes and signals take effect between two batches. */
static int wait_for_batch(struct source *source, struct error *err)
{
	struct player *player = player_of(source);

	(void)err;
	for (; !player->is_stopped; player->holds_item = false) {
		const struct item *item = peek(player);

		if (item->kind == ITEM_CHANGE) {
			note_change(player, item->change, item->path);
		} else if (item->kind == ITEM_SIGNAL) {
			kill(getpid(), (int)item->number);
			TEMP_FAILURE_RETRY(sem_wait(&player->hurried));
		} else if (item->kind != ITEM_PAUSE) {
			return item->kind != ITEM_END;
		}
	}
	return 0;
}

static enum event_kind next(struct source *source, union raw_event *event)
{
	struct player *player = player_of(source);
	const struct item *item = peek(player);

	if (item->kind < ITEM_SAMPLE || item->kind > ITEM_HORIZON)
		return EVENT_NONE;
	player->holds_item = false;
	*event = item->event;
	if (item->kind != ITEM_HORIZON)
		return item->kind == ITEM_SAMPLE ? EVENT_SAMPLE : EVENT_LOSS;
	player->stats = event->horizon.stats;
	return EVENT_HORIZON;
}

static void take_changes(struct source *source, struct changes *changes)
{
	array_free(changes);
	*changes = player_of(source)->changes;
	player_of(source)->changes = (struct changes){ 0 };
}

static void get_stats(struct source *source, struct source_stats *stats)
{
	*stats = player_of(source)->stats;
}

/* A stream is what it is, whatever the pipeline learns and the budget allows. */
static void ignore_feedback(struct source *source, const struct feedback *feedback)
{
	(void)source;
	(void)feedback;
}

static void ignore_throttle(struct source *source, u64 period_ns)
{
	(void)source;
	(void)period_ns;
}

static void hurry(struct source *source)
{
	sem_post(&player_of(source)->hurried);
}

static void stop(struct source *source)
{
	player_of(source)->is_stopped = true;
	hurry(source);
}

static void close_player(struct source *source)
{
	fclose(player_of(source)->in);
	array_free(&player_of(source)->changes);
	free(source);
}

struct source *player_open(const char *path, struct error *err)
{
	static const struct source_ops ops = {
		.attach = attach,
		.start = start,
		.wait = wait_for_batch,
		.next = next,
		.take_changes = take_changes,
		.feedback = ignore_feedback,
		.stats = get_stats,
		.throttle = ignore_throttle,
		.hurry = hurry,
		.stop = stop,
		.close = close_player,
	};
	FILE *in = fopen(path, "re");
	struct player *player;

	if (!in) {
		fail(err, "cannot open the stream %s: %m", path);
		return NULL;
	}
	player = xcalloc(1, sizeof(*player));
	player->in = in;
	sem_init(&player->hurried, 0, 0);
	stream_read(in, &player->item);
	player->source = (struct source){ .ops = &ops,
					  .default_hz = 4000,
					  .max_hz = 1000000,
					  .nr_cpus = player->item.number,
					  .drain_method = "replay" };
	return &player->source;
}
