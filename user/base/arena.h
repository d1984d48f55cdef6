/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"

/* Small objects that never move and are freed together. All zeroes is an empty one. */
struct arena {
	ARRAY(void *) blocks;
	u8 *at;
	size_t left, total;
};

/* Aligned for a pointer or a u64, and not zeroed. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
const char *arena_string(struct arena *arena, const char *text) __attribute__((returns_nonnull));
void arena_free(struct arena *arena);
