/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/cursor.h"
#include "capture/block_queue.h"
#include "capture/perf/stack.h"

/*
 * Carries events from the thread that reads the rings to the pipeline. The first must keep up with
 * the switches, so it never waits: what finds no room is refused, samples sooner than the rest.
 */
struct outbox {
	struct block_queue queue;
	struct block *filling;
	bool may_wait; /* the rings no longer matter */

	/* The pipeline's side. */
	struct cursor unread;
	struct stack_copy copy;
};

void outbox_init(struct outbox *outbox);
void outbox_deinit(struct outbox *outbox);

/* The stack gives the sample's frames and copy; its wait and its interpreter stack are copied too. */
bool outbox_put_sample(struct outbox *outbox, const struct raw_sample *sample,
		       const struct taken_stack *stack);
bool outbox_put(struct outbox *outbox, enum event_kind kind, const union raw_event *event);
/* Passes on what has been put, if the queue has room. */
void outbox_send(struct outbox *outbox);
void outbox_end(struct outbox *outbox);

/* Waits until there are events. False at the end. */
bool outbox_wait(struct outbox *outbox);
enum event_kind outbox_next(struct outbox *outbox, union raw_event *event);
