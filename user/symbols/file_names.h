/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "symbols/debug_files.h"
#include "symbols/locations.h"

/* All that can name the code of one DSO: its own file and its debug files. */
struct file_names;

/* What the names of many DSOs have in common. One thread at a time uses it and them. */
struct namer {
	struct naming_options options;
	u64 inflate_limit; /* for one DSO's compressed DWARF */
	struct warnings warnings; /* the caller shows and frees them */
	/* The DSOs whose DWARF is in memory, the one longest unused first. */
	ARRAY(struct file_names *) loaded;
};

/* After all of its names are destroyed. */
void namer_free(struct namer *namer);

/*
 * The DSO and the bytes must outlive it. Without the bytes, the DSO's own file is looked for
 * along with its debug file. The PID, or 0, is a process in whose root to look.
 */
struct file_names *file_names_create(struct namer *namer, const struct dso *dso, const u8 *bytes,
				     size_t size, u32 pid);
void file_names_destroy(struct file_names *names);

/* Until these are called, only the file's own symbols are used. Each says whether it found more. */
bool file_names_load(struct file_names *names);
bool file_names_fetch(struct file_names *names);

/* Finds none for code without a name. The strings last until the next call on the namer. */
void file_names_at_offset(struct file_names *names, u64 offset, struct locations *found);
/* For such code: the offset at which its function begins, or 0 if no unwind rule tells. */
u64 file_names_function_start(struct file_names *names, u64 offset);

/*
 * For the kernel and its modules, whose functions kallsyms has named. Offer run-time addresses and
 * their functions to the first until it returns true: it works out where the code was loaded. The
 * second then finds lines and inlined calls, but only if the debug file has that function there.
 */
bool file_names_place_kernel(struct file_names *names, u64 address, const char *function);
void file_names_in_kernel(struct file_names *names, u64 address, const char *function,
			  struct locations *found);

/* The caller's check that the bytes were read whole, for the files that were opened here. */
bool file_names_are_intact(const struct file_names *names);

bool file_names_has_dwarf(const struct file_names *names);
/* Whether more than its exports are known. */
bool file_names_has_all_symbols(const struct file_names *names);
/* How to get the names that it lacks. Release it with free(). */
char *file_names_hint(const struct file_names *names);
