// SPDX-License-Identifier: GPL-2.0-or-later
#include "process/memory.h"

#include <errno.h>
#include <sys/uio.h>

#define PIECES_A_CALL 256
/* Copying a gap of this size is cheaper than pinning the page again. No page fits into one. */
#define WIDEST_GAP 512
#define LOWEST_ADDRESS 4096
#define ADDRESS_LIMIT (UINT64_C(1) << 56)

static bool is_worth_trying(const struct memory_piece *piece)
{
	return piece->size && piece->address >= LOWEST_ADDRESS && piece->address < ADDRESS_LIMIT;
}

/* Returns how many pieces it has dealt with, which ends with the first that failed. */
static size_t read_some(struct target_memory *memory, struct memory_piece *pieces, size_t count)
{
	struct iovec local[2 * PIECES_A_CALL], remote[PIECES_A_CALL];
	size_t ends[PIECES_A_CALL], nr_local = 0, nr_remote = 0, total = 0;
	u8 unwanted[WIDEST_GAP];
	ssize_t size;
	u64 end = 0;

	for (size_t i = 0; i < count; i++) {
		struct memory_piece *piece = &pieces[i];
		u64 gap = piece->address - end;

		piece->is_read = !piece->size;
		if (!is_worth_trying(piece))
			continue;
		if (nr_remote && gap <= WIDEST_GAP) {
			local[nr_local++] = (struct iovec){ unwanted, gap };
			remote[nr_remote - 1].iov_len += gap + piece->size;
			total += gap;
		} else { /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
			remote[nr_remote++] = (struct iovec){ (void *)piece->address, piece->size };
		}
		local[nr_local++] = (struct iovec){ piece->to, piece->size };
		end = piece->address + piece->size;
		total += piece->size;
		ends[i] = total;
	}
	if (!nr_remote)
		return count;
	size = process_vm_readv((pid_t)memory->tid, local, nr_local, remote, nr_remote, 0);
	memory->is_gone = size < 0 && errno == ESRCH;
	memory->is_refused = size < 0 && (errno == EPERM || errno == ENOSYS);
	if (memory->is_gone || memory->is_refused)
		return count;
	for (size_t i = 0; i < count; i++) {
		if (!is_worth_trying(&pieces[i]))
			continue;
		if (size < (ssize_t)ends[i])
			return i + 1;
		pieces[i].is_read = true;
	}
	return count;
}

void memory_read_pieces(struct target_memory *memory, struct memory_piece *pieces, size_t count)
{
	for (size_t done = 0; done < count;)
		done += read_some(memory, pieces + done, min_u64(count - done, PIECES_A_CALL));
}
