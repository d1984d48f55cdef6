/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "recording/types.h"

/* A kernel module or a BPF program, for the time in which it may have been there. */
struct kernel_range {
	u64 start, size;
	u64 from_ns, until_ns;
	char *name; /* NULL for a program that was only seen to go */
	bool is_module;
	void *user; /* the caller's, as is the frame */
	u32 frame;
};

/* The code that comes and goes in the running kernel. All zeroes is an empty set. */
struct kernel_code {
	ARRAY(struct kernel_range *) modules, programs;
	struct map program_at;
	u64 checked_ns, event_count;
	bool has_events;
	int events; /* a socket for the kernel's uevents */
	u64 changes; /* while it stays the same, so do the answers for a time within a range's own */
};

void kernel_code_free(struct kernel_code *code);

/* Call it before the first sample, to learn of modules that come and go between two updates. */
void kernel_code_watch(struct kernel_code *code);
/* Brings the list of modules up to a time. */
void kernel_code_update(struct kernel_code *code, u64 time_ns);
/* A program came, or with a NULL name, went. */
void kernel_code_note_program(struct kernel_code *code, u64 start, u32 size, const char *name,
			      u64 time_ns);

/* NULL if none is known. Sets ambiguous when one module gave way to another at about that time. */
struct kernel_range *kernel_code_find(const struct kernel_code *code, u64 address, u64 time_ns,
				      bool *ambiguous);

/* Fills in the build id of a module, or with a NULL name, of the kernel. */
void kernel_read_build_id(const char *name, struct dso *dso);
