/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/map.h"
#include "runtimes/tasks.h"

/*
 * Chooses which tasks of a process a scan reads, where they are too many for all. A census goes
 * round them and sorts them into strata, by their kind and by whether they have moved. Each stratum
 * gets a like part of the scan, so a few busy tasks are not lost among a great many idle ones. A task
 * that is read stands for its share of its stratum, so a census that is out of date adds no bias.
 */

#define MAX_STRATA 256

/* All zeroes is an empty one. */
struct roster {
	struct task_list addresses;
	ARRAY(struct roster_note {
		u32 stamp;
		u8 stratum; /* 0 until the census has come by */
	})
	notes;
	struct map number_of_kind;
	size_t census_at, first_unseen;
	u32 laps, scans_since_sorting;

	ARRAY(u32) sorted; /* places in the list, by stratum */
	u32 starts[MAX_STRATA + 1];
	bool is_sorted;
};

struct parked_tasks {
	struct parked_task *items;
	size_t count, capacity;
};

void roster_free(struct roster *roster);

/* Appends about so many tasks, or all if there are no more. It sets address and stands_for. */
void roster_choose(struct roster *roster, struct task_reader *reader, size_t quota, u64 *seed,
		   struct parked_tasks *chosen);

static inline u64 next_random(u64 *seed)
{
	return hash_u64(hash_u64(++*seed));
}
