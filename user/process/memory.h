/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/* A live process's memory, which is read without stopping it and may change between any two words. */
struct target_memory {
	u32 tid;
	bool is_gone, is_refused; /* as of the latest read */
};

struct memory_piece {
	u64 address;
	void *to;
	u32 size;
	bool is_read; /* all of it */
};

/* In few system calls, and in the order given. Pieces at rising addresses are the cheapest. */
void memory_read_pieces(struct target_memory *memory, struct memory_piece *pieces, size_t count);

static inline bool memory_read(struct target_memory *memory, u64 address, void *to, u32 size)
{
	struct memory_piece piece = { address, to, size, false };

	memory_read_pieces(memory, &piece, 1);
	return piece.is_read;
}

/* 0 if it cannot be read. */
static inline u64 memory_word(struct target_memory *memory, u64 address)
{
	u64 word;

	return memory_read(memory, address, &word, sizeof(word)) ? word : 0;
}

/* A word of bytes that have been read. */
static inline u64 word_in(const void *bytes, size_t offset)
{
	u64 word;

	__builtin_memcpy(&word, (const u8 *)bytes + offset, sizeof(word));
	return word;
}
