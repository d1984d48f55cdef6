/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <pthread.h>

#include "base/array.h"
#include "base/map.h"
#include "recording/sink.h"

/* Takes a sample with its stack, whose frames run from the root. sample->stack means nothing here. */
typedef void sample_handler(void *context, const struct sample *sample, const u32 *frames,
			    u32 depth);

struct catalog_dso {
	struct dso dso;
	char *hint;
	ARRAY(u32) frames;
};

struct catalog_frame {
	u64 address;
	u32 dso;
	u32 nr_locations;
	struct location *locations; /* one block with their strings */
};

struct catalog_change {
	u32 number;
	bool is_dso; /* its hint has changed; otherwise a frame's names have */
};

struct catalog_changes {
	struct catalog_change *items;
	size_t count, capacity;
};

struct forgotten {
	u64 time_ns;
	u32 number;
	enum forgotten_kind {
		FORGOTTEN_DSO,
		FORGOTTEN_THREAD,
		FORGOTTEN_OBJECT,
	} kind;
};

/*
 * The sink of a run that is not written as one file. It keeps the DSOs, frames, names and threads,
 * and hands each sample on. A segment takes from here just what its samples need. Forgotten entries
 * are freed once no sample that is kept can refer to them.
 */
struct catalog {
	struct sink sink;
	sample_handler *handle;
	void *context;
	u32 nr_dsos, nr_frames, nr_threads, nr_objects;

	pthread_mutex_t lock; /* for DSOs, frames, changes, notes and the forgotten */
	struct map dsos, frames, threads, objects;
	struct catalog_changes changes;
	ARRAY(char *) notes;
	ARRAY(struct forgotten) forgotten;
	u64 now_ns;
	u64 nr_freed;
};

/* Destroying its sink leaves it as it is, so that it can outlast the session. */
void catalog_init(struct catalog *catalog, sample_handler *handle, void *context);
void catalog_deinit(struct catalog *catalog);

/* Replaces the list with the names and hints that have changed since the last call. */
void catalog_take_changes(struct catalog *catalog, struct catalog_changes *changes);
/* Moves its clock on, and frees what was forgotten before the oldest sample that is still kept. */
void catalog_collect(struct catalog *catalog, u64 now_ns, u64 oldest_ns);
