/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <sys/stat.h>

#include "process/mapping.h"
#include "symbols/jit_formats.h"

#define JIT_TAIL_SIZE 32

/* A file that is read as it grows. */
struct jit_file {
	struct jit_table table;
	bool was_found;
	u64 offset, inode;
	u8 tail[JIT_TAIL_SIZE]; /* the bytes before the offset, by which a rewrite is noticed */
	size_t tail_size;
};

/* The perf map and the jitdump of one process, found in its own root under its own PID. */
struct jit_files {
	u32 pid;
	struct jit_file map, dump;
	struct jitdump_state dump_state;
	char program[32];
	const char *refusal; /* why a perf map that was there was not used, or NULL */
	bool has_ended; /* and its files were read for the last time */

	/* jit_files.c's */
	u32 inner_pid, uid;
	u64 start_ticks, read_ns, next_search_ns, search_gap_ns;
	int tmp, dump_fd;
	struct mapping_report reported_dump; /* it owns its path, or has none */
};

void jit_files_init(struct jit_files *files, u32 pid, const char *program,
		    const struct mapping_report *jitdump);
void jit_files_deinit(struct jit_files *files);

/* Reads what is new. It may block, so call it from a blocking job. */
void jit_files_read(struct jit_files *files);

/* How to get the names that it lacks. Release it with free(). */
char *jit_files_hint(const struct jit_files *files, const char *runtime_hint);
