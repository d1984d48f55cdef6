/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <zstd.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/error.h"
#include "recording/format.h"

/* Reads a file's chunks in order, from a pipe too. In a file, it keeps an offset of its own. */
struct chunk_reader {
	int fd;
	bool seekable;
	int failure; /* an errno */
	u64 offset; /* of the next chunk */
	ARRAY(u8) partial; /* as much of that chunk as has arrived */
	ARRAY(u8) unpacked;
	ZSTD_DCtx *zstd;
};

/* Good until the next one is read. */
struct chunk {
	struct chunk_head head;
	const u8 *stored;
};

enum chunk_result {
	CHUNK_READ,
	CHUNK_NOT_THERE, /* the file ends before it does; it may yet grow */
	CHUNK_DAMAGED,
};

/* Checks the file's head. The reader needs deinit even if this fails. */
int chunk_reader_init(struct chunk_reader *chunks, int fd, const char *path, u32 *version,
		      struct error *err);
void chunk_reader_deinit(struct chunk_reader *chunks);

enum chunk_result chunk_reader_next(struct chunk_reader *chunks, struct chunk *chunk);
/* The cursor has failed if the payload does not unpack. */
struct cursor chunk_reader_unpack(struct chunk_reader *chunks, const struct chunk *chunk);
