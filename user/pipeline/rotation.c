// SPDX-License-Identifier: GPL-2.0-or-later
#include "pipeline/rotation.h"

#include "base/clock.h"
#include "pipeline/settling.h"
#include "recording/piece.h"

#define FLUSH_EVERY_NS (900 * NS_PER_MS)
/* While this many have yet to be completed, the latest runs on past its limit. */
#define MOST_UNFINISHED 32
/* Samples from before now are all in, so nothing older than a step is referred to again. */
#define CATALOG_LAG_NS (5 * NS_PER_SEC)

struct open_piece {
	struct piece *piece;
	int fd;
	struct settling settling;
};

struct rotation {
	struct rotation_setup setup;
	struct session *session;
	struct catalog catalog;
	struct catalog_changes changes;
	struct open_waits open_waits;
	ARRAY(struct open_piece) pieces; /* oldest first; all but the last have ended */
	u64 next_switch_ns, next_flush_ns;
	u64 finished_bytes;
	bool must_switch;
};

struct rotation *rotation_create(const struct rotation_setup *setup)
{
	struct rotation *rotation = xcalloc(1, sizeof(*rotation));

	rotation->setup = *setup;
	rotation->next_switch_ns = setup->every_ns ?: UINT64_MAX;
	catalog_init(&rotation->catalog);
	return rotation;
}

void rotation_destroy(struct rotation *rotation)
{
	if (!rotation)
		return;
	array_for_each(open, &rotation->pieces)
		piece_destroy(open->piece);
	array_free(&rotation->pieces);
	array_free(&rotation->changes);
	open_waits_free(&rotation->open_waits);
	catalog_deinit(&rotation->catalog);
	free(rotation);
}

static struct open_piece *latest(const struct rotation *rotation)
{
	return &rotation->pieces.items[rotation->pieces.count - 1];
}

static void on_sample(void *context, const struct sample *sample, const u32 *frames, u32 depth)
{
	struct rotation *rotation = context;

	if (session_header(rotation->session)->mode != MODE_CPU)
		open_waits_note(&rotation->open_waits, &rotation->catalog, sample, frames, depth);
	/* A piece that has ended gets the waits that are still open when it is completed. */
	array_for_each(open, &rotation->pieces) {
		if (!(sample->flags & SAMPLE_OPEN) || open == latest(rotation))
			piece_add(open->piece, sample, frames, depth);
	}
}

struct relay rotation_relay(struct rotation *rotation)
{
	return (struct relay){ &rotation->catalog, on_sample, rotation };
}

static int open_next(struct rotation *rotation, const struct account *account, struct error *err)
{
	struct recording_header header = header_by_todays_clock(rotation->session);
	u64 now = account->count[COUNT_ELAPSED_NS];
	struct open_piece open = { .fd = rotation->setup.open(rotation->setup.context,
							      header.start_realtime_ns + now,
							      err) };

	if (open.fd < 0)
		return -1;
	open.piece = piece_create(open.fd, &rotation->catalog, &header, now, account, err);
	if (!open.piece)
		return -1;
	array_push(&rotation->pieces, open);
	open_waits_each(&rotation->open_waits, piece_add, open.piece);
	return 0;
}

int rotation_begin(struct rotation *rotation, struct session *session, struct error *err)
{
	rotation->session = session;
	return open_next(rotation, &(struct account){ 0 }, err);
}

static void end_latest(struct rotation *rotation)
{
	const struct account *account = session_account(rotation->session);

	piece_end(latest(rotation)->piece, account);
	latest(rotation)->settling.until_ns = account->count[COUNT_ELAPSED_NS];
}

static int finish_oldest(struct rotation *rotation, struct error *err)
{
	struct open_piece open = rotation->pieces.items[0];
	int result;

	array_drop_first(&rotation->pieces, 1);
	open_waits_each(&rotation->open_waits, piece_add, open.piece);
	result = piece_finish(open.piece, err);
	rotation->finished_bytes += piece_bytes_written(open.piece);
	piece_destroy(open.piece);
	return result ?: rotation->setup.close(rotation->setup.context, open.fd, err);
}

static void pass_on_names(struct rotation *rotation)
{
	catalog_take_changes(&rotation->catalog, &rotation->changes);
	array_for_each(open, &rotation->pieces)
		piece_rename(open->piece, &rotation->changes);
}

static int flush_if_due(struct rotation *rotation, u64 now, struct error *err)
{
	if (now < rotation->next_flush_ns && !piece_is_full(latest(rotation)->piece))
		return 0;
	rotation->next_flush_ns = now + FLUSH_EVERY_NS;
	pass_on_names(rotation);
	array_for_each(open, &rotation->pieces) {
		if (piece_flush(open->piece, session_account(rotation->session), err))
			return -1;
	}
	catalog_collect(&rotation->catalog, now, max_u64(now, CATALOG_LAG_NS) - CATALOG_LAG_NS);
	open_waits_collect(&rotation->open_waits, &rotation->catalog);
	return 0;
}

int rotation_step(struct rotation *rotation, bool switch_now, struct error *err)
{
	const struct rotation_setup *setup = &rotation->setup;
	const struct account *account = session_current_account(rotation->session);
	u64 now = account->count[COUNT_ELAPSED_NS];

	if (flush_if_due(rotation, now, err))
		return -1;
	rotation->must_switch |=
		switch_now || now >= rotation->next_switch_ns ||
		(setup->every_bytes &&
		 piece_bytes_written(latest(rotation)->piece) >= setup->every_bytes);
	/* Samples later than the account's time would belong to the next piece, and must not be in yet. */
	if (rotation->must_switch && rotation->pieces.count < MOST_UNFINISHED &&
	    session_horizon_ns(rotation->session)) {
		rotation->must_switch = false;
		if (setup->every_ns)
			rotation->next_switch_ns = (now / setup->every_ns + 1) * setup->every_ns;
		end_latest(rotation);
		if (open_next(rotation, account, err))
			return -1;
	}
	while (rotation->pieces.count > 1 &&
	       settling_is_over(&rotation->pieces.items[0].settling, rotation->session)) {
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
	while (rotation->pieces.count) {
		if (finish_oldest(rotation, err))
			return -1;
	}
	return 0;
}

u64 rotation_bytes_written(const struct rotation *rotation)
{
	u64 bytes = rotation->finished_bytes;

	array_for_each(open, &rotation->pieces)
		bytes += piece_bytes_written(open->piece);
	return bytes;
}
