/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/string_table.h"
#include "recording/types.h"

struct vm_function {
	const char *name, *file;
	u32 first_line; /* 0 when unknown */
	u8 wait; /* enum state of a thread that blocks in it, or STATE_RUNNING if that says nothing */
	bool is_native;
	u32 serial;
};

struct vm_location {
	const struct vm_function *function;
	u32 line;
	u32 frame, frame_epoch; /* for the pipeline's notes; they start as zeroes */
};

/* The functions at one place in compiled code, innermost first. */
struct vm_locations {
	u32 count;
	struct vm_location **items;
};

/* All that has been read from one process, to be dropped at once. All zeroes is an empty one. */
struct vm_store {
	struct arena arena;
	struct string_table strings;
	struct map functions, locations;
	struct map objects; /* see objects.h */
	struct map notes; /* the runtime's own, by keys from note_key() */
	struct known_frame *known_frames; /* or NULL */
	u32 last_serial;
	u64 number; /* no other store has had it; 0 until a sample uses it */
};

void store_free(struct vm_store *store);
size_t store_size(const struct vm_store *store);

/* Zeroed. */
void *store_alloc(struct vm_store *store, size_t size) __attribute__((returns_nonnull));
void *store_copy(struct vm_store *store, const void *from, size_t size)
	__attribute__((returns_nonnull));

/* Equal ones give the same pointer. The strings are copied. */
const struct vm_function *store_function(struct vm_store *store, struct vm_function function);
struct vm_location *store_location(struct vm_store *store, const struct vm_function *function,
				   u32 line);
struct vm_location *store_built_in(struct vm_store *store, const char *name, bool is_native);

/* A place within whatever has that serial number. */
static inline u64 note_key(u32 serial, u32 place)
{
	return (u64)serial << 32 | place;
}
