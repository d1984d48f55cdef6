/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <libelf.h>

#include "process/mapping.h"
#include "recording/types.h"

/*
 * A file that some process has mapped as code. It is kept as a mapping of our own and not as a
 * descriptor, so it outlives its path and no limit on open files applies. A binary lives as long
 * as the set that it came from, unless it is taken out.
 */
struct binary {
	u32 index; /* from 0 up, and never used again: other stages keep their state for it by this */
	struct dso dso;
	bool is_deleted; /* when it was first seen */
	/* These, and the DSO's build id, are settled once binary_load() has returned true. */
	const u8 *image; /* the whole file, mapped from the file itself (the vdso: a copy) */
	const u8 *contents; /* what to read: the image, or a copy where that may change or hang */
	size_t size;
	bool is_32_bit;
	bool follows_frame_pointers; /* Go: frame pointers are kept and .eh_frame is missing */
	bool has_own_unwinder; /* for its code that has no rules, which a walk must leave to a copy */
};

struct binaries;

struct binaries *binaries_create(void);
void binaries_destroy(struct binaries *binaries);

/*
 * Any thread. Finds the binary behind a report and sees to it that the file is opened now, while
 * its process may still be there. Returns NULL for anonymous memory, and never waits for long.
 */
struct binary *binaries_get(struct binaries *binaries, const struct mapping_report *report);

/* Any thread. Says that it is still mapped, as binaries_get() does. The clock is monotonic_ns(). */
void binary_keep(struct binary *binary, u64 now_ns);
/* Takes one out of the set that was not kept since a time, or returns NULL. */
struct binary *binaries_take_unused(struct binaries *binaries, u64 before_ns);
/* Any thread. For one that was taken out, before its set is destroyed. */
void binary_destroy(struct binary *binary);

/* Any thread. Whether the image can be used: the right file was opened in time, and is ELF. */
bool binary_load(struct binary *binary);

/*
 * A handle for the calling thread alone, to be closed with elf_end(); NULL if it won't load. Its
 * bytes are read-only, so it must not reach dwarf_begin_elf(), which inflates sections in place.
 */
Elf *binary_open_elf(struct binary *binary);

/* Between offsets in the file and the addresses that it was linked for; false outside its code. */
bool binary_address_of(const struct binary *binary, u64 offset, u64 *address);
bool binary_offset_of(const struct binary *binary, u64 address, u64 *offset);

/* Any thread. False once the contents were rewritten or cut: discard what was just read. */
bool binary_is_intact(struct binary *binary);

/* Whether it is a runtime's scratch file, such as a memfd, and no ELF file. */
bool binary_is_generated_code(struct binary *binary);

/* Why binary_load() says no, as a clause for a hint. */
const char *binary_problem(struct binary *binary);

/* The mapping in which it was first seen. */
const struct mapping_report *binary_first_report(const struct binary *binary);
/* Gives back the pages of the image that were read; they come in again when needed. */
void binary_release_pages(const struct binary *binary);
