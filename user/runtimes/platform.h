/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/* Stands in for kmod/runtimes/platform.h, so that the tool has the module's walks too. */
#include <sys/cdefs.h>

#include "base/types.h"

#define __user
#define __packed __attribute__((packed))
#define PAGE_SIZE 4096UL
#define GOLDEN_RATIO_32 0x61c88647U
#define BIT(number) (1UL << (number))
#define BUILD_BUG_ON(condition) _Static_assert(!(condition), #condition)
#define DIV_ROUND_UP(value, by) (((value) + (by)-1) / (by))
#define round_up(value, to) (DIV_ROUND_UP(value, to) * (to))
#define min min_u64
#define hrs_arch_at_most min_u64

/* What a walker's memory points at. */
struct host_memory {
	bool (*read)(struct host_memory *memory, u64 address, u64 *word);
	/* Asked while the walker has no thread_pointer: whether this is it. */
	bool (*is_thread_pointer)(struct host_memory *memory, u64 address);
	/* The instructions of the innermost frame that has any, and which that is. */
	u64 code_start, code_size;
	u32 code_frame;
};

/* One for each frame of the deepest stack. */
#define HRS_MAX_PENDING_CODES 8192

#define HRS_RUNTIME(language) hrs_##language
#define hrs_memory_open(walk) ((void)(walk), true)
#define hrs_memory_close() ((void)0)
#define hrs_memory_reopen() ((void)0)
#define HOST_MEMORY(walk) ((struct host_memory *)(walk)->memory)
#define hrs_memory_read(walk, word, from) \
	HOST_MEMORY(walk)->read((walk)->memory, (uintptr_t)(from), word)
#define hrs_memory_copy(walk, to, from, words) \
	host_copy((walk)->memory, to, (uintptr_t)(from), words)
#define hrs_is_own_thread(walk, pointer) \
	host_is_own_thread((walk)->memory, &(walk)->thread_pointer, pointer)
#define hrs_note_code(walk, frame, start, size)          \
	do {                                             \
		if (HOST_MEMORY(walk)->code_start)       \
			break;                           \
		HOST_MEMORY(walk)->code_frame = (frame); \
		HOST_MEMORY(walk)->code_start = (start); \
		HOST_MEMORY(walk)->code_size = (size);   \
	} while (0)

static inline u64 host_copy(struct host_memory *memory, u64 *to, u64 from, u64 words)
{
	u64 done = 0;

	while (done < words && memory->read(memory, from + done * sizeof(*to), to + done))
		done++;
	return done;
}

static inline bool host_is_own_thread(struct host_memory *memory, u64 *known, u64 pointer)
{
	if (!*known && memory->is_thread_pointer && memory->is_thread_pointer(memory, pointer))
		*known = pointer;
	return *known && pointer == *known;
}

static inline u64 hrs_arch_folded_product(u64 a, u64 b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return (u64)product ^ (u64)(product >> 64);
}
