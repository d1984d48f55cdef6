/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "process/mapping.h"
#include "runtimes/runtime.h"

/* Finds interpreters among the files that processes map, and describes them to the module. */
struct runtimes;

/* Any thread may make the calls between these two. */
struct runtimes *runtimes_create(int device_fd);
void runtimes_destroy(struct runtimes *runtimes);

/* For each new mapping, as early as can be. It opens only files that are named as interpreters. */
void runtimes_note_mapping(struct runtimes *runtimes, u32 tid, const struct mapping *mapping);
/* The same whatever the name, for code that is seen to run. Returns whether it is an interpreter. */
bool runtimes_examine(struct runtimes *runtimes, u32 tid, const struct mapping *mapping);

/* The runtime behind a sample, or NULL. It lasts as long as the set. */
const struct runtime *runtimes_find(struct runtimes *runtimes,
				    const struct hrs_chain_section *section);
/* Gives a fork a description of its own. False if that thread is gone. */
bool runtimes_adopt(struct runtimes *runtimes, u32 tid, const struct hrs_chain_section *section);

/* How far the process has moved the runtime from where it was linked. */
static inline u64 chain_load_bias(const struct hrs_chain_section *section)
{
	return section->cookie[1];
}

/* The next line, to be freed, on an interpreter whose frames cannot be read; or NULL. */
char *runtimes_take_warning(struct runtimes *runtimes);
