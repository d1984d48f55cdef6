// SPDX-License-Identifier: GPL-2.0-or-later
#include "stream.h"

#include <err.h>

/* Reading and writing go through the same code, so that they cannot disagree. */
struct transfer {
	FILE *file;
	bool reads;
	struct arena *arena;
};

static void pass(struct transfer *transfer, void *bytes, size_t size)
{
	if (size && (transfer->reads ? fread(bytes, size, 1, transfer->file) :
				       fwrite(bytes, size, 1, transfer->file)) != 1)
		errx(2, "the stream ends inside an item");
}

/* For what an item points at. Returns where the bytes are. */
static void *pass_apart(struct transfer *transfer, const void *bytes, size_t size)
{
	void *place;

	pass(transfer, &size, sizeof(size));
	if (size > MAX_ITEM_BYTES)
		errx(2, "an item of the stream is too large");
	place = transfer->reads ? arena_alloc(transfer->arena, size ?: 1) : (void *)bytes;
	pass(transfer, place, size);
	return place;
}

static char *pass_text(struct transfer *transfer, const char *text)
{
	return pass_apart(transfer, text, transfer->reads ? 0 : strlen(text) + 1);
}

static void pass_sample(struct transfer *transfer, struct item *item)
{
	struct raw_sample *sample = &item->event.sample;
	struct stack_copy *copy = &item->copy;

	pass(transfer, sample, sizeof(*sample));
	sample->frames = pass_apart(transfer, sample->frames,
				    (sample->nr_kernel + sample->nr_user) * sizeof(u64));
	if (sample->interpreted)
		sample->interpreted = pass_apart(transfer, sample->interpreted,
						 transfer->reads ? 0 : sample->interpreted->size);
	if (sample->wait) {
		if (!transfer->reads)
			item->wait = *sample->wait;
		pass(transfer, &item->wait, sizeof(item->wait));
		sample->wait = &item->wait;
	}
	if (!sample->copy)
		return;
	if (!transfer->reads)
		*copy = *sample->copy;
	pass(transfer, copy, sizeof(*copy));
	copy->registers = pass_apart(transfer, copy->registers, NR_REGISTERS * sizeof(u64));
	for (u32 i = 0; i < copy->nr_runs && i < MAX_STACK_RUNS; i++)
		copy->runs[i].bytes = pass_apart(transfer, copy->runs[i].bytes, copy->runs[i].size);
	copy->code.bytes = pass_apart(transfer, copy->code.bytes, copy->code.size);
	sample->copy = copy;
}

static void pass_body(struct transfer *transfer, struct item *item)
{
	switch (item->kind) {
	case ITEM_SAMPLE:
		pass_sample(transfer, item);
		break;
	case ITEM_LOSS:
	case ITEM_HORIZON:
		pass(transfer, &item->event, sizeof(item->event));
		break;
	case ITEM_CHANGE:
		pass(transfer, &item->change, sizeof(item->change));
		item->path = pass_text(transfer, item->path);
		if (item->change.name)
			item->change.name = pass_text(transfer, item->change.name);
		break;
	default:
		pass(transfer, &item->number, sizeof(item->number));
	}
}

void stream_write(FILE *out, const struct item *item)
{
	struct item copy = *item;

	putc(item->kind, out);
	pass_body(&(struct transfer){ .file = out }, &copy);
}

void stream_read(FILE *in, struct item *item, struct arena *arena)
{
	int kind = getc(in);

	item->kind = kind == EOF ? ITEM_END : kind;
	if (kind != EOF)
		pass_body(&(struct transfer){ .file = in, .reads = true, .arena = arena }, item);
}

enum item_kind stream_peek(FILE *in)
{
	int kind = ungetc(getc(in), in);

	return kind == EOF ? ITEM_END : kind;
}

void item_shift(struct item *item, u64 by_ns)
{
	union raw_event *event = &item->event;

	if (item->kind == ITEM_SAMPLE) {
		event->sample.time_ns += by_ns;
		item->wait.start_ns += by_ns;
		item->wait.woken_ns += by_ns;
	} else if (item->kind == ITEM_LOSS) {
		event->loss.start_ns += by_ns;
		event->loss.end_ns += by_ns;
	} else if (item->kind == ITEM_HORIZON) {
		event->horizon.time_ns += by_ns;
		event->horizon.stats.start_ns += by_ns;
		event->horizon.stats.end_ns += by_ns;
	} else if (item->kind == ITEM_CHANGE && item->change.time_ns) {
		/* 0 stands for a change from before the run. */
		item->change.time_ns += by_ns;
		item->change.mapping.from_ns += by_ns;
	}
}
