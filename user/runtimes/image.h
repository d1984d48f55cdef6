/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/elf_file.h"

/*
 * Finds an interpreter's parts in its file, which may be stripped: from the symbols that it
 * exports, and from the bounds of functions in .eh_frame_hdr. Addresses are those it was linked for.
 */
struct image {
	Elf *elf;
	const u8 *starts; /* the table of .eh_frame_hdr */
	u64 starts_base;
	u32 nr_starts;
};

struct extent {
	u64 start, end;
};

struct extents {
	struct extent *items;
	size_t count, capacity;
};

static inline bool extent_holds(struct extent extent, u64 address)
{
	return address - extent.start < extent.end - extent.start;
}

bool extents_hold(const struct extents *extents, u64 address);

void image_init(struct image *image, Elf *elf);

/* Returns an exported symbol's address, or 0. It is quick for a name that is not there. */
u64 image_export(const struct image *image, const char *name);
bool image_exports_address(const struct image *image, u64 address);
/* False if the file does not hold those bytes. */
bool image_read(const struct image *image, u64 address, void *to, size_t size);

/* The function around an address; empty if there is none. */
struct extent image_function(const struct image *image, u64 address);
/* Adds a function, and the part of it that the compiler set aside as cold. */
void image_add_function(const struct image *image, u64 address, struct extents *extents);
/* Adds what a function calls, down to a depth, without entering exported functions. */
void image_add_private_callees(const struct image *image, u64 address, u32 depth,
			       struct extents *extents);

/* The last byte of a function's first direct call, or 0. */
u64 image_first_call(const struct image *image, u64 address);
/* The function that another ends by calling or jumping to, or 0. */
u64 image_last_callee(const struct image *image, u64 address);

/* Where the file keeps the address of what was called just before an address; or 0. */
u64 image_slot_called_before(const struct image *image, u64 address);
/* Whether the loader fills a slot with the address of a function of that name. */
bool image_slot_imports(const struct image *image, u64 slot, const char *name);

/* The addresses that a function loads as values, and any other numbers. Returns their count. */
size_t image_constants(const struct image *image, u64 address, u64 *constants, size_t room);

/* The first thread-local variable that a function reads, from the thread pointer; 0 in a library. */
s32 image_thread_local(const struct image *image, u64 address);

/* The offsets, other than 0, at which a function goes through pointers. Returns their count. */
size_t image_members_used(const struct image *image, u64 address, s32 *offsets, size_t room);

/* The variables that a function uses, in the order of its code. */
struct data_use {
	u64 address;
	u32 size;
};

size_t image_data_uses(const struct image *image, u64 address, struct data_use *uses, size_t room);
