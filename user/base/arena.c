// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/arena.h"

#include <string.h>

#define BLOCK_SIZE 65536

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if (!arena->at || size > arena->left) {
		arena->left = max_u64(size, BLOCK_SIZE);
		arena->total += arena->left;
		arena->at = xmalloc(arena->left);
		array_push(&arena->blocks, arena->at);
	}
	arena->left -= size;
	arena->at += size;
	return arena->at - size;
}

const char *arena_string(struct arena *arena, const char *text)
{
	size_t size = strlen(text) + 1;

	return memcpy(arena_alloc(arena, size), text, size);
}

void arena_free(struct arena *arena)
{
	array_for_each(block, &arena->blocks)
		free(*block);
	array_free(&arena->blocks);
	*arena = (struct arena){ 0 };
}
