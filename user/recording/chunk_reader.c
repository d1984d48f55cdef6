// SPDX-License-Identifier: GPL-2.0-or-later
#include "recording/chunk_reader.h"

#include <errno.h>
#include <unistd.h>

static bool fill(struct chunk_reader *chunks, size_t wanted)
{
	array_reserve(&chunks->partial, wanted);
	while (chunks->partial.count < wanted) {
		size_t have = chunks->partial.count;
		u8 *to = chunks->partial.items + have;
		ssize_t size = chunks->seekable ? pread(chunks->fd, to, wanted - have,
							(off_t)(chunks->offset + have)) :
						  read(chunks->fd, to, wanted - have);

		if (size > 0) {
			chunks->partial.count += size;
		} else if (!size || errno != EINTR) {
			chunks->failure = size && errno != EAGAIN ? errno : 0;
			return false;
		}
	}
	return true;
}

static void consume(struct chunk_reader *chunks)
{
	chunks->offset += chunks->partial.count;
	chunks->partial.count = 0;
}

static bool starts_with(const struct chunk_reader *chunks, const char *magic)
{
	return chunks->partial.count >= strlen(magic) &&
	       !memcmp(chunks->partial.items, magic, strlen(magic));
}

int chunk_reader_init(struct chunk_reader *chunks, int fd, const char *path, u32 *version,
		      struct error *err)
{
	struct file_head head;

	*chunks = (struct chunk_reader){
		.fd = fd,
		.seekable = lseek(fd, 0, SEEK_CUR) >= 0,
		.zstd = ZSTD_createDCtx(),
	};

	bool whole = fill(chunks, sizeof(head));

	if (chunks->failure)
		return fail(err, "cannot read %s: %s; name a file that hrsample record wrote", path,
			    strerror(chunks->failure));
	if (!chunks->partial.count)
		return fail(err, "%s is empty, not a recording; make one with hrsample record",
			    path);
	if (starts_with(chunks, "PERFILE2") || starts_with(chunks, "2ELIFREP") ||
	    starts_with(chunks, "PERFFILE"))
		return fail(err,
			    "%s is a perf.data file, not a recording of hrsample's; "
			    "read it with perf report",
			    path);
	if (!whole || !starts_with(chunks, FORMAT_MAGIC))
		return fail(err, "%s is not a recording; name a file that hrsample record wrote",
			    path);
	memcpy(&head, chunks->partial.items, sizeof(head));
	if (!head.version || head.version > FORMAT_VERSION)
		return fail(err,
			    "%s is in version %u of the format, and this hrsample reads up to %u; "
			    "use a newer hrsample",
			    path, head.version, FORMAT_VERSION);
	*version = head.version;
	consume(chunks);
	return 0;
}

void chunk_reader_deinit(struct chunk_reader *chunks)
{
	ZSTD_freeDCtx(chunks->zstd);
	chunks->zstd = NULL;
	array_free(&chunks->partial);
	array_free(&chunks->unpacked);
}

enum chunk_result chunk_reader_next(struct chunk_reader *chunks, struct chunk *chunk)
{
	struct chunk_head *head = &chunk->head;

	if (!fill(chunks, sizeof(*head)))
		return CHUNK_NOT_THERE;
	memcpy(head, chunks->partial.items, sizeof(*head));
	if (head->size > FORMAT_MAX_CHUNK || head->stored_size > head->size)
		return CHUNK_DAMAGED;
	if (!fill(chunks, sizeof(*head) + head->stored_size))
		return CHUNK_NOT_THERE;
	chunk->stored = chunks->partial.items + sizeof(*head);
	if (chunk_checksum(head, chunk->stored) != head->checksum)
		return CHUNK_DAMAGED;
	consume(chunks);
	return CHUNK_READ;
}

struct cursor chunk_reader_unpack(struct chunk_reader *chunks, const struct chunk *chunk)
{
	size_t size = chunk->head.size;

	if (chunk->head.stored_size == size)
		return cursor_over(chunk->stored, size);
	array_reserve(&chunks->unpacked, size);

	struct cursor cursor = cursor_over(chunks->unpacked.items, size);

	if (!chunks->zstd || ZSTD_decompressDCtx(chunks->zstd, chunks->unpacked.items, size,
						 chunk->stored, chunk->head.stored_size) != size)
		cursor_fail(&cursor);
	return cursor;
}
