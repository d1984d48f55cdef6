// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/outbox.h"

#include "base/memory_cap.h"

/* Copies are large, and the pipeline pauses for each big file that it meets. */
#define MAX_QUEUED 192
#define SHARE_OF_MEMORY 4
/* The pipeline gets them while they are still in the cache. */
#define SEND_AT_BYTES (256U << 10)
#define KEPT_FROM_SAMPLES (128U << 10)

struct item {
	u32 size, kind;
	union raw_event event;
};

/* The frames follow, then the interpreter stack, and then the stack's bytes. */
struct sample_item {
	struct item item;
	struct raw_wait wait;
	u64 registers[NR_REGISTERS];
	u32 unknown_registers, stack_size;
	bool is_32_bit;
};

void outbox_init(struct outbox *outbox)
{
	block_queue_init(
		&outbox->queue,
		max_u64(min_u64(memory_cap() / SHARE_OF_MEMORY / BLOCK_BYTES, MAX_QUEUED), 2));
	outbox->filling = block_create();
}

void outbox_deinit(struct outbox *outbox)
{
	block_queue_deinit(&outbox->queue);
	free(outbox->filling);
}

void outbox_send(struct outbox *outbox)
{
	if (outbox->filling->size && (outbox->may_wait || !block_queue_is_full(&outbox->queue)))
		outbox->filling = block_queue_put(&outbox->queue, outbox->filling);
}

void outbox_end(struct outbox *outbox)
{
	outbox->may_wait = true;
	outbox_send(outbox);
	block_queue_end(&outbox->queue);
}

static void *add_item(struct outbox *outbox, enum event_kind kind, size_t size, size_t kept)
{
	struct item *item;

	if (outbox->filling->size >= SEND_AT_BYTES)
		outbox_send(outbox);
	if (outbox->filling->size + size + kept > BLOCK_BYTES)
		return NULL;
	item = (void *)(outbox->filling->bytes + outbox->filling->size);
	item->size = size;
	item->kind = kind;
	outbox->filling->size += size;
	return item;
}

bool outbox_put(struct outbox *outbox, enum event_kind kind, const union raw_event *event)
{
	struct item *item = add_item(outbox, kind, sizeof(*item), 0);

	if (item)
		item->event = *event;
	return item;
}

bool outbox_put_sample(struct outbox *outbox, const struct raw_sample *sample,
		       const struct taken_stack *stack)
{
	bool has_user = stack->user_stack == RAW_USER_NO_TABLE;
	u32 interpreted = sample->interpreted ? sample->interpreted->size : 0;
	u32 size = has_user ? stack->size : 0;
	struct sample_item *item = add_item(
		outbox, EVENT_SAMPLE,
		sizeof(*item) + (stack->nr_kernel + has_user) * sizeof(u64) + interpreted + size,
		KEPT_FROM_SAMPLES);
	struct raw_sample *raw;
	void *rest;

	if (!item)
		return false;
	raw = &item->item.event.sample;
	*raw = *sample;
	raw->nr_kernel = stack->nr_kernel;
	raw->nr_user = has_user;
	raw->user_stack = stack->user_stack;
	raw->flags |= stack->flags;
	if (sample->wait)
		item->wait = *sample->wait;
	memcpy(item->registers, stack->registers, sizeof(item->registers));
	item->unknown_registers = stack->unknown_registers;
	item->stack_size = size;
	item->is_32_bit = stack->is_32_bit;

	rest = mempcpy(item + 1, stack->kernel, stack->nr_kernel * sizeof(u64));
	rest = mempcpy(rest, &stack->registers[DWARF_PC], has_user * sizeof(u64));
	if (interpreted)
		rest = mempcpy(rest, sample->interpreted, interpreted);
	if (size)
		memcpy(rest, stack->bytes, size);
	return true;
}

bool outbox_wait(struct outbox *outbox)
{
	const struct block *block;

	if (cursor_left(&outbox->unread))
		return true;
	block = block_queue_next(&outbox->queue);
	if (block)
		outbox->unread = cursor_over(block->bytes, block->size);
	return block;
}

/* Its pointers came over only as marks of what follows it. */
static void point_at_parts(struct outbox *outbox, const struct sample_item *item,
			   struct raw_sample *raw)
{
	const u8 *rest = (const u8 *)(item + 1) + (raw->nr_kernel + raw->nr_user) * sizeof(u64);

	raw->frames = (const u64 *)(item + 1);
	raw->wait = raw->wait ? &item->wait : NULL;
	if (raw->interpreted) {
		raw->interpreted = (const void *)rest;
		rest += raw->interpreted->size;
	}
	raw->copy = raw->nr_user ? &outbox->copy : NULL;
	outbox->copy.registers = item->registers;
	outbox->copy.unknown_registers = item->unknown_registers;
	outbox->copy.is_32_bit = item->is_32_bit;
	outbox->copy.nr_runs = !!item->stack_size;
	outbox->copy.runs[0] =
		(struct stack_run){ item->registers[DWARF_SP], item->stack_size, rest };
}

enum event_kind outbox_next(struct outbox *outbox, union raw_event *event)
{
	const struct item *item = (const void *)outbox->unread.at;

	if (!cursor_left(&outbox->unread))
		return EVENT_NONE;
	cursor_take(&outbox->unread, item->size);
	*event = item->event;
	if (item->kind == EVENT_SAMPLE)
		point_at_parts(outbox, (const void *)item, &event->sample);
	return item->kind;
}
