/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <pthread.h>

#include "base/array.h"
#include "base/map.h"
#include "recording/types.h"

/*
 * The modules, frames, names and threads of a recording that is not written as one file. Pieces
 * are made from it, each with just what it needs. What is forgotten is freed once no sample that
 * is kept can refer to it. Calls are for the writer's thread, but for those marked "any thread".
 */
struct catalog_module {
	struct module module;
	char *hint;
	ARRAY(u32) frames;
};

struct catalog_frame {
	u64 address;
	u32 module;
	u32 nr_locations;
	struct location *locations; /* one block with their strings */
};

struct catalog_change {
	u32 number;
	bool is_module; /* its hint has changed; otherwise a frame's names have */
};

struct catalog_changes {
	struct catalog_change *items;
	size_t count, capacity;
};

struct forgotten {
	u64 time_ns;
	u32 number;
	bool is_module; /* otherwise a thread */
};

struct catalog {
	pthread_mutex_t lock; /* for modules, frames, changes, notes and the forgotten */
	struct map modules, frames, threads;
	struct catalog_changes changes;
	ARRAY(char *) notes;
	ARRAY(struct forgotten) forgotten;
	u64 now_ns;
	u64 nr_freed;
};

void catalog_init(struct catalog *catalog);
void catalog_deinit(struct catalog *catalog);

void catalog_add_module(struct catalog *catalog, u32 number, const struct module *module);
void catalog_add_frame(struct catalog *catalog, u32 number, u32 module, u64 address);
void catalog_add_thread(struct catalog *catalog, u32 number, const struct thread *thread);

/* Any thread. */
void catalog_name_frame(struct catalog *catalog, u32 number, const struct location *locations,
			u32 count);
void catalog_hint_module(struct catalog *catalog, u32 number, const char *hint);
void catalog_add_note(struct catalog *catalog, const char *note);
void catalog_forget(struct catalog *catalog, u32 number, bool is_module);

/* Replaces the list with the names and hints that have changed since the last call. */
void catalog_take_changes(struct catalog *catalog, struct catalog_changes *changes);
/* Moves its clock on, and frees what was forgotten before the oldest sample that is still kept. */
void catalog_collect(struct catalog *catalog, u64 now_ns, u64 oldest_ns);
