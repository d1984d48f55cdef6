/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/error.h"
#include "recording/recording.h"

/*
 * Reads a recording once, from front to back, and keeps none of its samples. The tables grow as
 * it goes, and a frame's names may come after its samples, so look at them last. Once the header
 * is read nothing fails: a cut or damaged file gives its good part, and recording->warning.
 */
struct reader;

/* "-" is standard input. */
struct reader *reader_open(const char *path, struct error *err);
/* For a recording that is still growing. The descriptor stays the caller's, its offset untouched. */
struct reader *reader_follow(int fd, const char *name, struct error *err);
void reader_close(struct reader *reader);

/* Lives as long as the reader. */
struct recording *reader_recording(struct reader *reader);

/*
 * The next sample in the file's order, with its stack as an index in recording->stacks; false at
 * the end. A file without its end mark closes with its open waits, which then have a weight. A
 * follower gets none of those, and may call again when the file has grown.
 */
bool reader_next(struct reader *reader, struct sample *sample);
/* Passes over all samples, to get the tables alone. */
void reader_skip_samples(struct reader *reader);
/* Reads no more, and frees all but the recording. */
void reader_trim(struct reader *reader);
/* For a follower: the waits that were open at the latest flush. Start with *position at 0. */
bool reader_next_open_wait(const struct reader *reader, size_t *position, struct sample *sample);

/*
 * Writes the recording to fd as it is in its file, but with the names and hints that it now has
 * in memory. The reader must have reached the end, and its file must not be a pipe.
 */
int reader_write_copy(struct reader *reader, int fd, struct error *err);
