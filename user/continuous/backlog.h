/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "continuous/catalog.h"

/* The latest samples of a run, packed, in slices that are dropped as they grow old. */
struct slice {
	struct account before; /* its elapsed time is the slice's start */
	ARRAY(u8) bytes;
};

struct backlog_stack {
	u32 *items;
	size_t count, capacity;
};

struct backlog {
	ARRAY(struct slice) slices; /* oldest first; the last is being filled */
	u64 size; /* of all but the last */
	/* What the next sample is stored against. */
	struct backlog_context {
		u64 time_ns, weight_ns;
		struct backlog_stack stacks[2]; /* the latest that ran, and that waited */
	} previous;
};

static inline u64 slice_start(const struct slice *slice)
{
	return slice->before.count[COUNT_ELAPSED_NS];
}

void backlog_free(struct backlog *backlog);

/* There must be a slice before a sample can be added. */
void backlog_begin_slice(struct backlog *backlog, const struct account *account);
void backlog_add(struct backlog *backlog, const struct sample *sample, const u32 *frames,
		 u32 depth);
/* There must be at least two slices. */
void backlog_drop_oldest(struct backlog *backlog);

/* The index of the last slice that starts at or before the time, or else 0. */
size_t backlog_find(const struct backlog *backlog, u64 time_ns);
void slice_replay(const struct slice *slice, sample_handler *handle, void *context);
