/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/* Stands in for kmod/runtimes/platform.h, so that the module's walks compile for the host. */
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
#define array_index_mask_nospec(index, size) ((index) < (size) ? ~0UL : 0UL)

/* What a walker's memory points at. */
struct host_memory {
	bool (*read)(struct host_memory *memory, u64 address, u64 *word);
};

#define HRS_RUNTIME(language) hrs_##language
#define hrs_memory_open(walk) ((void)(walk), true)
#define hrs_memory_close() ((void)0)
#define hrs_memory_read(walk, word, from) \
	((struct host_memory *)(walk)->memory)->read((walk)->memory, (uintptr_t)(from), word)

static inline u64 hrs_arch_folded_product(u64 a, u64 b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return (u64)product ^ (u64)(product >> 64);
}
