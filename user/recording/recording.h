/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/arena.h"
#include "recording/types.h"

struct recorded_dso {
	struct dso dso;
	const char *hint; /* how to get the names that it lacks, or NULL */
};

struct frame {
	u64 address;
	u64 start; /* of its function, where that was found without a name; or 0 */
	u32 dso;
	u32 nr_locations; /* 0 when it has no name */
	const struct location *locations; /* outermost first; no name is NULL */
};

/* A stack is its leaf frame and its caller's stack, which has a lower number. 0 is the empty one. */
struct stack {
	u32 caller, frame;
};

/* All of a recording but its samples, as far as it has been read. Every index is in range. */
struct recording {
	const char *path;
	u32 version;
	struct recording_header header; /* no string is NULL */
	struct account account; /* as of the latest flush */
	bool complete; /* its end mark has been read */
	const char *warning; /* why only a part could be read, or NULL */
	u64 size; /* of the good part, in bytes */
	ARRAY(struct recorded_dso) dsos;
	ARRAY(struct thread) threads;
	ARRAY(struct wait_object) objects;
	ARRAY(struct frame) frames;
	ARRAY(struct stack) stacks; /* each distinct */
	ARRAY(const char *) notes;
	struct arena arena;
};

/* These copy what they are given, and change the recording in memory only. */
void recording_name_frame(struct recording *recording, u32 frame, const struct location *locations,
			  u32 count);
/* NULL takes the hint away. */
void recording_hint_dso(struct recording *recording, u32 dso, const char *hint);

void recording_free(struct recording *recording);

/*
 * How much memory may be spent on any one table that is made from so many bytes of recording.
 * A small hostile file could otherwise unpack into more than there is.
 */
u64 recording_memory_limit(u64 size);
