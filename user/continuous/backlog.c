// SPDX-License-Identifier: GPL-2.0-or-later
#include "continuous/backlog.h"

#include "base/cursor.h"
#include "recording/chunk_writer.h"
#include "recording/stack_table.h"

#define NUMBERS_IN_A_SAMPLE 10
#define MORE_IN_A_WAIT 2

static void free_context(struct backlog_context *context)
{
	array_free(&context->stacks[0]);
	array_free(&context->stacks[1]);
}

static struct backlog_stack *stack_like(struct backlog_context *context,
					const struct sample *sample)
{
	return &context->stacks[sample->state != STATE_RUNNING];
}

void backlog_free(struct backlog *backlog)
{
	array_for_each(slice, &backlog->slices)
		array_free(&slice->bytes);
	array_free(&backlog->slices);
	free_context(&backlog->previous);
}

static struct slice *last_slice(struct backlog *backlog)
{
	return &backlog->slices.items[backlog->slices.count - 1];
}

static u64 memory_of(const struct slice *slice)
{
	return sizeof(*slice) + slice->bytes.count;
}

void backlog_begin_slice(struct backlog *backlog, const struct account *account)
{
	struct slice next = { .before = *account };

	if (backlog->slices.count) {
		struct slice *last = last_slice(backlog);

		/* The roomy buffer moves on to the new slice, and the old one gets a copy that fits. */
		next.bytes.items = last->bytes.items;
		next.bytes.capacity = last->bytes.capacity;
		last->bytes.items = xmemdup(last->bytes.items, last->bytes.count);
		last->bytes.capacity = last->bytes.count;
		backlog->size += memory_of(last);
	}
	array_push(&backlog->slices, next);
	free_context(&backlog->previous);
	backlog->previous = (struct backlog_context){ 0 };
}

void backlog_add(struct backlog *backlog, const struct sample *sample, const u32 *frames, u32 depth)
{
	struct backlog_context *previous = &backlog->previous;
	struct backlog_stack *stack = stack_like(previous, sample);
	u32 kept = common_root(frames, stack->items, min_u64(depth, stack->count));
	struct slice *slice = last_slice(backlog);
	const u64 numbers[NUMBERS_IN_A_SAMPLE] = {
		zigzag(sample->time_ns - previous->time_ns),
		zigzag(sample->weight_ns - previous->weight_ns),
		sample->duration_ns,
		sample->thread,
		sample->cpu,
		sample->waker,
		sample->state,
		sample->flags,
		kept,
		depth - kept,
	};
	u8 *at;

	array_reserve(&slice->bytes,
		      slice->bytes.count +
			      (NUMBERS_IN_A_SAMPLE + MORE_IN_A_WAIT + depth) * VARINT_MAX);
	at = slice->bytes.items + slice->bytes.count;
#pragma GCC unroll 10
	for (size_t i = 0; i < NUMBERS_IN_A_SAMPLE; i++)
		at = put_varint(at, numbers[i]);
	for (const u32 *frame = frames + kept; frame != frames + depth; frame++)
		at = put_varint(at, *frame);
	if (sample->state != STATE_RUNNING)
		at = put_varint(put_varint(at, sample->object), sample->reason);
	if (depth != kept)
		memcpy(array_reserve(stack, depth), frames, depth * sizeof(*frames));
	slice->bytes.count = at - slice->bytes.items;
	stack->count = depth;
	previous->weight_ns = sample->weight_ns;
	previous->time_ns = sample->time_ns;
}

void backlog_drop_oldest(struct backlog *backlog)
{
	backlog->size -= memory_of(backlog->slices.items);
	array_free(&backlog->slices.items[0].bytes);
	array_drop_first(&backlog->slices, 1);
}

size_t backlog_find(const struct backlog *backlog, u64 time_ns)
{
	size_t at = backlog->slices.count - 1;

	while (at && slice_start(&backlog->slices.items[at]) > time_ns)
		at--;
	return at;
}

void slice_replay(const struct slice *slice, sample_handler *handle, void *context)
{
	struct cursor rest = cursor_over(slice->bytes.items, slice->bytes.count);
	struct sample sample = { 0 };
	struct backlog_context previous = { 0 };
	struct backlog_stack *stack;

	while (cursor_left(&rest)) {
		sample.time_ns += unzigzag(cursor_uleb(&rest));
		sample.weight_ns += unzigzag(cursor_uleb(&rest));
		sample.duration_ns = cursor_uleb(&rest);
		sample.thread = cursor_uleb(&rest);
		sample.cpu = cursor_uleb(&rest);
		sample.waker = cursor_uleb(&rest);
		sample.state = cursor_uleb(&rest);
		sample.flags = cursor_uleb(&rest);
		stack = stack_like(&previous, &sample);
		stack->count = cursor_uleb(&rest);
		for (u64 left = cursor_uleb(&rest); left; left--)
			array_push(stack, (u32)cursor_uleb(&rest));
		sample.object = sample.state != STATE_RUNNING ? cursor_uleb(&rest) : 0;
		sample.reason = sample.state != STATE_RUNNING ? cursor_uleb(&rest) : 0;
		handle(context, &sample, stack->items, stack->count);
	}
	free_context(&previous);
}
