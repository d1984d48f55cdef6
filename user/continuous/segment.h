/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "continuous/open_waits.h"

/*
 * A self-contained recording of one span of a longer run. It takes what its samples need from
 * the catalog, and of a wait only the part inside the span. Times given to it are the run's,
 * and so are accounts, from which it takes the difference.
 */
struct segment;

/* The header is the run's, with start_realtime_ns as the clock would now put the run's start. */
struct segment *segment_create(int fd, struct catalog *catalog,
			       const struct recording_header *header, u64 from_ns,
			       const struct account *before, struct error *err);
void segment_destroy(struct segment *segment);

/* The span ends at the account's time; samples from before then may go on coming. */
void segment_end(struct segment *segment, const struct account *account);

/* A sample_handler. An open wait stays open until the segment has an end, and then lasts up to that. */
void segment_add(void *context, const struct sample *sample, const u32 *frames, u32 depth);
void segment_rename(struct segment *segment, const struct catalog_changes *changes);
void segment_add_note(struct segment *segment, const char *note);

bool segment_is_full(const struct segment *segment);
/* The account matters only while it has no end. */
int segment_flush(struct segment *segment, const struct account *account, struct error *err);
int segment_finish(struct segment *segment, struct error *err);
u64 segment_bytes_written(const struct segment *segment);
/* Its own account, as of the latest flush. */
const struct account *segment_account(const struct segment *segment);
