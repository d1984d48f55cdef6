/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/binary.h"
#include "process/memory.h"
#include "runtimes/image.h"

/*
 * Where a Go program keeps its goroutines. All of it comes from what the runtime itself needs, so
 * stripping takes nothing away and a new release needs no row: the table of functions, the
 * descriptor of the type runtime.g, and the texts for a wait's reasons.
 */

#define GO_MAX_G_SIZE 1024
#define GO_CANDIDATES 6

/* What its file tells. Addresses are those of the process. */
struct go_program {
	u32 minor; /* of the release */
	u64 count, array; /* runtime.allglen and runtime.allgptr */
	u64 types[GO_CANDIDATES], texts[GO_CANDIDATES]; /* one of each is the wanted one */
	struct extent group_wait; /* sync.(*WaitGroup).Wait */
};

/* Beside the values of enum state. */
#define GO_AT_REST STATE_COUNT /* one of the runtime's own, without work */
#define GO_SEMAPHORE (STATE_COUNT + 1) /* only its stack tells a lock from a WaitGroup */

struct go_layout {
	/* Offsets in runtime.g */
	u32 stack, m, sched, bp, status, id, reason, switches, creator, start, labels, syscall_sp;
	u32 size; /* of the part that holds all of those */
	u8 state_by_reason[256];
};

/* Returns why its goroutines cannot be read, as a clause; or NULL. */
const char *go_program_find(struct go_program *program, const struct mapping *mapping);
/* The process must have begun to run: a file that may load anywhere lacks its pointers. */
bool go_layout_read(struct go_layout *layout, const struct go_program *program,
		    struct target_memory *memory);

/* The places that a function's code refers to, in order. Addresses are those of the file. */
size_t go_data_uses(const struct binary *binary, struct extent function, u64 *uses, size_t room);
