/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "continuous/catalog.h"

/* The waits that have been read while open and have not ended yet. All zeroes is an empty set. */
struct open_waits {
	struct map by_tid;
	struct waiter *last; /* or NULL */
	u64 nr_freed; /* the catalog's, when they were last looked over */
};

void open_waits_free(struct open_waits *waits);

/* Every sample passes through here. They may come in any order of time. */
void open_waits_note(struct open_waits *waits, const struct catalog *catalog,
		     const struct sample *sample, const u32 *frames, u32 depth);
void open_waits_each(const struct open_waits *waits, sample_handler *handle, void *context);
/* Drops the threads that the catalog has freed. */
void open_waits_collect(struct open_waits *waits, const struct catalog *catalog);
