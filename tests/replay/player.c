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
/* A batch is at most one read of the device. */
#define BATCH_BYTES (1U << 20)
#define BATCH_ITEMS 1024

struct player {
	struct source source;
	struct source_setup setup;
	FILE *in;
	u64 shift_ns;
	struct item batch[BATCH_ITEMS];
	struct arena bytes; /* of the batch */
	u32 nr_items, next_item;
	u32 rounds, rounds_left; /* each batch's samples are played so often */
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

	stream_read(player->in, player->batch, &player->bytes);
	if (player->batch->kind != ITEM_HORIZON)
		return fail(err, "the stream does not say when it starts");
	/* By whole periods, so that each instant stays in a cell of its own. */
	player->shift_ns = monotonic_ns() + LEAD_NS - player->batch->event.horizon.time_ns;
	player->shift_ns -= player->shift_ns % source->period_ns;
	player->stats.start_ns = player->batch->event.horizon.time_ns + player->shift_ns;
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

static const struct item *read_item(struct player *player, struct item *item)
{
	stream_read(player->in, item, &player->bytes);
	item_shift(item, player->shift_ns);
	return item;
}

static bool is_event(enum item_kind kind)
{
	return kind >= ITEM_SAMPLE && kind <= ITEM_HORIZON;
}

/* A recorder that is behind gets full reads, so for that the source's pauses are left out. */
static void read_batch(struct player *player)
{
	enum item_kind kind = ITEM_SAMPLE;

	while (kind != ITEM_HORIZON && player->nr_items < BATCH_ITEMS &&
	       player->bytes.total < BATCH_BYTES) {
		struct item *item = &player->batch[player->nr_items];

		kind = stream_peek(player->in);
		if (!is_event(kind) && (kind != ITEM_PAUSE || player->rounds == 1))
			break;
		player->nr_items += is_event(read_item(player, item)->kind);
	}
	player->rounds_left = player->rounds - 1;
}

/* Changes and signals take effect between two batches. */
static int wait_for_batch(struct source *source, struct error *err)
{
	struct player *player = player_of(source);

	(void)err;
	player->next_item = 0;
	if (player->rounds_left && !player->is_stopped) {
		player->rounds_left--;
		return 1;
	}
	player->nr_items = 0;
	while (!player->is_stopped) {
		const struct item *item;

		arena_free(&player->bytes);
		if (is_event(stream_peek(player->in))) {
			read_batch(player);
			return 1;
		}
		item = read_item(player, player->batch);
		if (item->kind == ITEM_CHANGE) {
			note_change(player, item->change, item->path);
		} else if (item->kind == ITEM_SIGNAL) {
			kill(getpid(), (int)item->number);
			TEMP_FAILURE_RETRY(sem_wait(&player->hurried));
		} else if (item->kind != ITEM_PAUSE) {
			break;
		}
	}
	return 0;
}

static enum event_kind next(struct source *source, union raw_event *event)
{
	struct player *player = player_of(source);
	const struct item *item = &player->batch[player->next_item];

	if (player->next_item == player->nr_items ||
	    (item->kind == ITEM_HORIZON && player->rounds_left))
		return EVENT_NONE;
	player->next_item++;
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
	arena_free(&player_of(source)->bytes);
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
	player->rounds = max_u64(strtoul(getenv("ROUNDS") ?: "", NULL, 10), 1);
	stream_read(in, player->batch, &player->bytes);
	player->source = (struct source){ .ops = &ops,
					  .default_hz = 4000,
					  .max_hz = 1000000,
					  .nr_cpus = player->batch->number,
					  .drain_method = "replay" };
	return &player->source;
}
