// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/remote.h"

#include <errno.h>
#include <sys/uio.h>

#define PIECE_BYTES 512
#define MAX_FETCHED 256
#define MAX_CHANGING 64
/* A changing piece is kept for this many rounds after its last use: the stack may grow back. */
#define CHANGING_KEPT_ROUNDS 64

struct piece {
	u64 address;
	u64 used; /* a bit for each word that the latest walks read */
	u32 fetched_in, used_in;
	bool is_absent, is_changing, has_second;
	u64 words[PIECE_BYTES / 8], second[PIECE_BYTES / 8];
};

/* Neighbours share a remote range, which the kernel pins and copies in one go. */
struct batch {
	struct iovec local[MAX_FETCHED + MAX_CHANGING + 2], remote[MAX_FETCHED + MAX_CHANGING + 2];
	u32 nr_local, nr_remote;
	u64 end;
};

void remote_free(struct remote *remote)
{
	map_for_each(slot, &remote->by_address)
		free(slot->pointer);
	map_free(&remote->by_address);
}

static void batch_add(struct batch *batch, u64 address, void *to, size_t size)
{
	batch->local[batch->nr_local++] = (struct iovec){ to, size };
	if (batch->nr_remote && batch->end == address)
		batch->remote[batch->nr_remote - 1].iov_len += size;
	else if (size) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		batch->remote[batch->nr_remote++] = (struct iovec){ (void *)address, size };
	if (size)
		batch->end = address + size;
}

/* Returns how many of its parts came before the first that is absent. */
static u32 batch_fetch(struct remote *remote, const struct batch *batch)
{
	ssize_t size = process_vm_readv((pid_t)remote->tid, batch->local, batch->nr_local,
					batch->remote, batch->nr_remote, 0);
	u32 count = 0;

	remote->is_refused = size < 0 && (errno == EPERM || errno == ENOSYS);
	for (; count < batch->nr_local && size >= (ssize_t)batch->local[count].iov_len; count++)
		size -= (ssize_t)batch->local[count].iov_len;
	return count;
}

static bool free_if_stale(void *context, const struct map_slot *slot)
{
	const struct remote *remote = context;
	struct piece *piece = slot->pointer;

	if (!piece->is_absent &&
	    remote->round - piece->used_in <= (piece->is_changing ? CHANGING_KEPT_ROUNDS : 1))
		return false;
	free(piece);
	return true;
}

/* The changing ones come last. */
static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = *(struct piece *const *)left, *b = *(struct piece *const *)right;

	return a->is_changing != b->is_changing ? a->is_changing - b->is_changing :
						  compare_u64(a->address, b->address);
}

static void take_words(struct remote *remote, struct piece *piece, const u64 *words)
{
	for (u64 used = piece->used; used && !piece->is_changing; used &= used - 1)
		piece->is_changing =
			piece->words[__builtin_ctzll(used)] != words[__builtin_ctzll(used)];
	memcpy(piece->words, words, PIECE_BYTES);
	piece->fetched_in = remote->round;
	piece->has_second = false;
	piece->used = 0;
}

bool remote_refresh(struct remote *remote, u32 tid)
{
	u64 words[MAX_FETCHED][PIECE_BYTES / 8];
	struct piece *pieces[MAX_FETCHED];
	struct remote_window *window = &remote->window;
	u32 count = 0, changing = 0, steady, fetched;
	struct batch batch;

	remote->tid = tid;
	remote->round++;
	remote->reads_second = window->is_fetched = false;
	map_remove_if(&remote->by_address, free_if_stale, remote);
	map_for_each(slot, &remote->by_address) {
		struct piece *piece = slot->pointer;

		if (piece->is_changing ? changing < MAX_CHANGING :
					 count - changing < MAX_FETCHED - MAX_CHANGING) {
			pieces[count++] = piece;
			changing += piece->is_changing;
		}
	}
	if (!count)
		return false;
	qsort(pieces, count, sizeof(struct piece *), compare_pieces);
	batch.nr_local = batch.nr_remote = 0;
	steady = count - changing;
	for (u32 i = 0; i < steady; i++)
		batch_add(&batch, pieces[i]->address, words[i], PIECE_BYTES);
	batch_add(&batch, window->address, window->copies[0], window->size);
	for (u32 i = steady; i < count; i++)
		batch_add(&batch, pieces[i]->address, words[i], PIECE_BYTES);
	for (u32 i = steady; i < count; i++)
		batch_add(&batch, pieces[i]->address, pieces[i]->second, PIECE_BYTES);
	batch_add(&batch, window->address, window->copies[1], window->size);

	fetched = batch_fetch(remote, &batch);
	window->is_fetched = window->size && fetched == batch.nr_local;
	if (fetched < count + 1 && fetched != steady)
		pieces[fetched - (fetched > steady)]->is_absent = true;
	fetched -= fetched > steady;
	for (u32 i = 0; i < count && i < fetched; i++) {
		take_words(remote, pieces[i], words[i]);
		pieces[i]->has_second = i >= steady && i + changing < fetched;
	}
	return true;
}

static const u64 *word_at(struct remote *remote, u64 address)
{
	u64 start = address & -(u64)PIECE_BYTES, index = (address - start) / 8;
	struct piece *piece = map_get_pointer(&remote->by_address, start);
	struct batch batch;

	if (!piece) {
		piece = xcalloc(1, sizeof(*piece));
		piece->address = start;
		map_set_pointer(&remote->by_address, start, piece);
	}
	if (piece->fetched_in != remote->round) {
		batch.nr_local = batch.nr_remote = 0;
		batch_add(&batch, start, piece->words, PIECE_BYTES);
		piece->is_absent = !batch_fetch(remote, &batch);
		piece->fetched_in = remote->round;
		piece->has_second = false;
	}
	piece->used |= 1ULL << index;
	piece->used_in = remote->round;
	if (piece->is_absent)
		return NULL;
	return (remote->reads_second && piece->has_second ? piece->second : piece->words) + index;
}

bool remote_read(struct remote *remote, u64 address, u64 *word)
{
	u32 shift = address % 8 * 8;
	const u64 *low = word_at(remote, address),
		  *high = low && shift ? word_at(remote, address + 8) : low;

	if (!high)
		return false;
	*word = shift ? *low >> shift | *high << (64 - shift) : *low;
	return true;
}
