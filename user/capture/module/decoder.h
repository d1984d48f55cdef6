/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <hrsampler/device.h>

#include "base/cursor.h"
#include "capture/events.h"

/* Turns the device's records into events. All zeroes is one without records. */
struct record_decoder {
	struct cursor records;
	u32 live_threads; /* of the targets, at the latest horizon */
	/* What the latest sample points at. */
	struct raw_wait wait;
	struct stack_copy copy;
};

/* Skips records that are damaged or of an unknown type. EVENT_NONE means that none is left. */
enum event_kind decoder_next(struct record_decoder *decoder, union raw_event *event);
struct source_stats decode_stats(const struct hrs_stats *stats);

/* Copies what every sample has. Returns where its frames end, from the start of the record. */
static inline size_t decode_common(const struct hrs_sample *from, struct raw_sample *sample)
{
	/* decoder.c asserts that these fields lie alike in the two. */
	memcpy(sample, &from->time_ns, offsetof(struct raw_sample, missed_ns));
	sample->missed_ns = 0;
	sample->frames = (const u64 *)((const u8 *)from + from->record.fixed_size);
	sample->copy = NULL;
	sample->interpreted = NULL;
	sample->wait = NULL;
	return from->record.fixed_size + (from->nr_kernel + from->nr_user) * sizeof(u64);
}

/* Takes the next record only if it is the usual one: a running thread with whole stacks and no more. */
static inline bool decoder_take_plain_sample(struct record_decoder *decoder,
					     struct raw_sample *sample)
{
	const struct hrs_sample *from = (const void *)decoder->records.at;
	size_t left = cursor_left(&decoder->records);

	if (left < sizeof(*from) || from->record.type != HRS_RECORD_SAMPLE ||
	    from->record.fixed_size != sizeof(*from) || from->user_stack != HRS_USER_WHOLE ||
	    from->flags || from->nr_kernel > MAX_KERNEL_DEPTH ||
	    from->nr_user > HIGHEST_MAX_DEPTH || from->record.size > left ||
	    decode_common(from, sample) != from->record.size)
		return false;
	decoder->records.at += from->record.size;
	return true;
}
