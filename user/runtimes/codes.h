/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"
#include "runtimes/runtime.h"

/* The functions that samples have defined, by their keys. All zeroes is an empty set. */
struct codes {
	struct map by_key;
	size_t bytes;
	u32 epoch;
};

/* The interpreted part of one sample. */
struct interp_stack {
	const struct hrs_interp_stack *section;
	const struct hrs_interp_frame *frames; /* leaf first */
	u32 nr_frames;
	const struct hrs_bytes *thread_name; /* or NULL */
};

/* How many calls of the loop its frames stand for. */
static inline u32 interp_stack_entries(const struct interp_stack *stack)
{
	u32 entries = 0;

	for (u32 i = 0; i < stack->nr_frames; i++)
		entries += stack->frames[i].flags & HRS_FRAME_ENTRY;
	return entries;
}

void codes_free(struct codes *codes);

/* Lists the section's frames and learns the codes that it defines. False if it is damaged. */
bool codes_read_stack(struct codes *codes, const struct language *language, u64 time_ns,
		      struct interp_stack *stack);

static inline const struct code *codes_find(const struct codes *codes, u64 key)
{
	return map_get_pointer(&codes->by_key, key);
}

/* Once they take much memory, frees those that a sample after the horizon would define again. */
void codes_collect(struct codes *codes, u64 horizon_ns);

#define MAX_UTF8_BYTES (2 * HRS_MAX_TEXT_BYTES + 1)

void bytes_to_utf8(const struct hrs_bytes *bytes, char text[MAX_UTF8_BYTES]);
