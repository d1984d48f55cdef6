/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "recording/sink.h"

#define MERGE_CACHE_BITS 11

/*
 * Stacks of native and interpreted frames that were merged lately. Samples that differ only in
 * their leaf and their kernel frames share an entry. All zeroes is an empty cache.
 */
struct merge_cache {
	struct merged_stack {
		u64 key, space_version;
		struct stack_trail trail; /* its latest use, with that one's kernel frames */
		u32 user_depth, leaf_at;
		u8 flags;
	} entries[1 << MERGE_CACHE_BITS];
};

void merge_cache_free(struct merge_cache *cache);

static inline struct merged_stack *merge_cache_slot(struct merge_cache *cache, u64 key)
{
	return &cache->entries[key >> (64 - MERGE_CACHE_BITS)];
}

/* The key is one from interpreted_key(). NULL if there is none. */
static inline struct merged_stack *merge_cache_find(struct merge_cache *cache, u64 key,
						    u64 space_version)
{
	struct merged_stack *entry = merge_cache_slot(cache, key);

	return key && entry->key == key && entry->space_version == space_version ? entry : NULL;
}

/* The trail holds the stack. One that is very deep is left out, which bounds the memory. */
void merge_cache_add(struct merge_cache *cache, const struct merged_stack *stack, u32 leaf);
