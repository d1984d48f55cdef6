/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "capture/events.h"

/*
 * A source's events as a file or a pipe. It holds this
 * build's structures as they are, so streams are made by the tests that play them, and never kept.
 */
enum item_kind {
	ITEM_END,
	ITEM_CPUS, /* the first item: their number. A horizon at the start of the run follows. */
	ITEM_SAMPLE,
	ITEM_LOSS,
	ITEM_HORIZON,
	ITEM_CHANGE,
	ITEM_PAUSE, /* the source has nothing more ready; a horizon ends a batch too */
	ITEM_SIGNAL, /* the recorder is sent the signal of that number */
};

#define MAX_ITEM_BYTES (1U << 20)

struct item {
	enum item_kind kind;
	u32 number;
	union raw_event event;
	struct change change;
	const char *path; /* of a mapping's file, or "" */
	/* What a sample that was read points at. */
	struct raw_wait wait;
	struct stack_copy copy;
};

void stream_write(FILE *out, const struct item *item);
/* What the item points at is put in the arena. It exits on a damaged stream. */
void stream_read(FILE *in, struct item *item, struct arena *arena);
enum item_kind stream_peek(FILE *in);
/* Adds to every time in an item that was read. */
void item_shift(struct item *item, u64 by_ns);
