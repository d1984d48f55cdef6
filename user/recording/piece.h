/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "recording/open_waits.h"

/*
 * A self-contained recording of one stretch of a longer run. It takes what its samples need from
 * the catalog, and of a wait only the part inside the stretch. Times given to it are the run's,
 * and so are accounts, from which it takes the difference.
 */
struct piece;

/* The header is the run's, with start_realtime_ns as the clock would now put the run's start. */
struct piece *piece_create(int fd, struct catalog *catalog, const struct recording_header *header,
			   u64 from_ns, const struct account *before, struct error *err);
void piece_destroy(struct piece *piece);

/* The stretch ends at the account's time; samples from before then may go on coming. */
void piece_end(struct piece *piece, const struct account *account);

/* A sample_handler. An open wait stays open until the piece has an end, and then lasts up to that. */
void piece_add(void *context, const struct sample *sample, const u32 *frames, u32 depth);
void piece_rename(struct piece *piece, const struct catalog_changes *changes);
void piece_add_note(struct piece *piece, const char *note);

bool piece_is_full(const struct piece *piece);
/* The account matters only while it has no end. */
int piece_flush(struct piece *piece, const struct account *account, struct error *err);
int piece_finish(struct piece *piece, struct error *err);
u64 piece_bytes_written(const struct piece *piece);
/* Its own account, as of the latest flush. */
const struct account *piece_account(const struct piece *piece);
