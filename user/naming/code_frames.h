/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "recording/sink.h"
#include "runtimes/codes.h"

#define CODE_FRAME_CACHE_BITS 13

/* The recording's frames for interpreted code: a DSO a source file, and a frame a line. */
struct code_frames {
	struct sink *sink;
	struct map files; /* by the hash of the path */
	struct cached_code_frame {
		u64 code;
		s32 position;
		u32 frame;
	} * cache;
	u32 epoch;
};

#define CODE_FRAME_HIDDEN UINT32_MAX
#define CODE_FRAME_UNKNOWN (UINT32_MAX - 1)

void code_frames_init(struct code_frames *frames, struct sink *sink);
void code_frames_deinit(struct code_frames *frames);

u32 code_frames_at(struct code_frames *frames, const struct code *code, u32 line);
u32 code_frames_look_up(struct code_frames *frames, const struct codes *codes,
			const struct runtime *runtime, const struct hrs_interp_frame *frame);

static inline struct cached_code_frame *code_frames_slot(const struct code_frames *frames,
							 const struct hrs_interp_frame *frame)
{
	return &frames->cache[(u32)(frame->code + frame->position) * 0x9e3779b1U >>
			      (32 - CODE_FRAME_CACHE_BITS)];
}

static inline u32 code_frames_get(struct code_frames *frames, const struct codes *codes,
				  const struct runtime *runtime,
				  const struct hrs_interp_frame *frame)
{
	const struct cached_code_frame *slot = code_frames_slot(frames, frame);

	if (likely(slot->code == frame->code && slot->position == frame->position))
		return slot->frame;
	return code_frames_look_up(frames, codes, runtime, frame);
}

/* Lets go of the files that have not been on a stack for a minute or so. */
void code_frames_collect(struct code_frames *frames, u64 horizon_ns);
