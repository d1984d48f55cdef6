// SPDX-License-Identifier: GPL-2.0-or-later
#include "continuous/rotation.h"

#include "base/clock.h"
#include "continuous/flush_barrier.h"
#include "continuous/segment.h"

#define FLUSH_EVERY_NS (900 * NS_PER_MS)
/* While this many have yet to be completed, the latest runs on past its limit. */
#define MAX_UNFINISHED 32
/* Samples from before now are all in, so nothing older than a step is referred to again. */
#define CATALOG_LAG_NS (5 * NS_PER_SEC)

struct open_segment {
	struct segment *segment;
	int fd;
	struct flush_barrier barrier;
};

struct rotation {
	struct rotation_setup setup;
	const struct run *run;
	struct catalog catalog;
	struct catalog_changes changes;
	struct open_waits open_waits;
	ARRAY(struct open_segment) segments; /* oldest first; all but the last have ended */
	u64 next_switch_ns, next_flush_ns;
	u64 finished_bytes;
	bool must_switch;
};

void rotation_destroy(struct rotation *rotation)
{
	if (!rotation)
		return;
	array_for_each(open, &rotation->segments)
		segment_destroy(open->segment);
	array_free(&rotation->segments);
	array_free(&rotation->changes);
	open_waits_free(&rotation->open_waits);
	catalog_deinit(&rotation->catalog);
	free(rotation);
}

static struct open_segment *latest(const struct rotation *rotation)
{
	return &rotation->segments.items[rotation->segments.count - 1];
}

static void on_sample(void *context, const struct sample *sample, const u32 *frames, u32 depth)
{
	struct rotation *rotation = context;

	if (rotation->run->header.mode != MODE_CPU)
		open_waits_note(&rotation->open_waits, &rotation->catalog, sample, frames, depth);
	/* A segment that has ended gets the waits that are still open when it is completed. */
	array_for_each(open, &rotation->segments) {
		if (!(sample->flags & SAMPLE_OPEN) || open == latest(rotation))
			segment_add(open->segment, sample, frames, depth);
	}
}

struct rotation *rotation_create(const struct rotation_setup *setup)
{
	struct rotation *rotation = xcalloc(1, sizeof(*rotation));

	rotation->setup = *setup;
	rotation->next_switch_ns = setup->every_ns ?: UINT64_MAX;
	catalog_init(&rotation->catalog, on_sample, rotation);
	return rotation;
}

struct sink *rotation_sink(struct rotation *rotation)
{
	return &rotation->catalog.sink;
}

static int open_next(struct rotation *rotation, const struct account *account, struct error *err)
{
	struct recording_header header = run_header_by_todays_clock(rotation->run);
	u64 now = account->count[COUNT_ELAPSED_NS];
	struct open_segment open = { .fd = rotation->setup.open(rotation->setup.context,
								header.start_realtime_ns + now,
								err) };

	if (open.fd < 0)
		return -1;
	open.segment = segment_create(open.fd, &rotation->catalog, &header, now, account, err);
	if (!open.segment)
		return -1;
	array_push(&rotation->segments, open);
	open_waits_each(&rotation->open_waits, segment_add, open.segment);
	return 0;
}

int rotation_begin(struct rotation *rotation, const struct run *run, struct error *err)
{
	rotation->run = run;
	return open_next(rotation, &(struct account){ 0 }, err);
}

static void end_latest(struct rotation *rotation)
{
	const struct account *account = &rotation->run->account;

	segment_end(latest(rotation)->segment, account);
	latest(rotation)->barrier.until_ns = account->count[COUNT_ELAPSED_NS];
}

static int finish_oldest(struct rotation *rotation, struct error *err)
{
	struct open_segment open = rotation->segments.items[0];
	int result;

	array_drop_first(&rotation->segments, 1);
	open_waits_each(&rotation->open_waits, segment_add, open.segment);
	result = segment_finish(open.segment, err);
	rotation->finished_bytes += segment_bytes_written(open.segment);
	segment_destroy(open.segment);
	return result ?: rotation->setup.close(rotation->setup.context, open.fd, err);
}

static void pass_on_names(struct rotation *rotation)
{
	catalog_take_changes(&rotation->catalog, &rotation->changes);
	array_for_each(open, &rotation->segments)
		segment_rename(open->segment, &rotation->changes);
}

static int flush_if_due(struct rotation *rotation, u64 now, struct error *err)
{
	if (now < rotation->next_flush_ns && !segment_is_full(latest(rotation)->segment))
		return 0;
	rotation->next_flush_ns = now + FLUSH_EVERY_NS;
	pass_on_names(rotation);
	array_for_each(open, &rotation->segments) {
		if (segment_flush(open->segment, &rotation->run->account, err))
			return -1;
	}
	catalog_collect(&rotation->catalog, now, earlier_by(now, CATALOG_LAG_NS));
	open_waits_collect(&rotation->open_waits, &rotation->catalog);
	return 0;
}

int rotation_step(struct rotation *rotation, bool switch_now, struct error *err)
{
	const struct rotation_setup *setup = &rotation->setup;
	const struct account *account = &rotation->run->account;
	u64 now = account->count[COUNT_ELAPSED_NS];

	if (flush_if_due(rotation, now, err))
		return -1;
	rotation->must_switch |=
		switch_now || now >= rotation->next_switch_ns ||
		(setup->every_bytes &&
		 segment_bytes_written(latest(rotation)->segment) >= setup->every_bytes);
	/* Samples later than the account's time would belong to the next segment, and must not be in yet. */
	if (rotation->must_switch && rotation->segments.count < MAX_UNFINISHED &&
	    rotation->run->is_at_horizon) {
		rotation->must_switch = false;
		if (setup->every_ns)
			rotation->next_switch_ns = (now / setup->every_ns + 1) * setup->every_ns;
		end_latest(rotation);
		if (open_next(rotation, account, err))
			return -1;
	}
	while (rotation->segments.count > 1 &&
	       flush_barrier_is_passed(&rotation->segments.items[0].barrier, rotation->run)) {
		pass_on_names(rotation);
		if (finish_oldest(rotation, err))
			return -1;
	}
	return 0;
}

int rotation_finish(struct rotation *rotation, struct error *err)
{
	end_latest(rotation);
	pass_on_names(rotation);
	while (rotation->segments.count) {
		if (finish_oldest(rotation, err))
			return -1;
	}
	return 0;
}

u64 rotation_bytes_written(const struct rotation *rotation)
{
	u64 bytes = rotation->finished_bytes;

	array_for_each(open, &rotation->segments)
		bytes += segment_bytes_written(open->segment);
	return bytes;
}
