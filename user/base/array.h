/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <string.h>

#include "base/alloc.h"

/* A growing array. All zeroes is an empty one. */
#define ARRAY(type)                     \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

static inline void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (likely(items && wanted <= *capacity))
		return items;
	*capacity = max_u64(max_u64(wanted, 8), *capacity * 2);
	return xreallocarray(items, *capacity, item_size);
}

#define array_reserve(array, wanted)                                               \
	((array)->items = array_grow((array)->items, &(array)->capacity, (wanted), \
				     sizeof(__typeof__((array)->items[0]))))

#define array_push(array, ...)                                         \
	do {                                                           \
		__typeof__((array)->items[0]) pushed_ = (__VA_ARGS__); \
		array_reserve(array, (array)->count + 1);              \
		(array)->items[(array)->count++] = pushed_;            \
	} while (0)

#define array_for_each(item, array)                                  \
	for (__typeof__((array)->items[0]) *(item) = (array)->items; \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

#define array_sort(array, compare)                                             \
	do {                                                                   \
		if ((array)->count > 1)                                        \
			qsort((array)->items, (array)->count,                  \
			      sizeof(__typeof__((array)->items[0])), compare); \
	} while (0)

#define array_drop_first(array, number)                                                  \
	do {                                                                             \
		size_t dropped_ = (number);                                              \
		(array)->count -= dropped_;                                              \
		if (dropped_)                                                            \
			memmove((array)->items, (array)->items + dropped_,               \
				(array)->count * sizeof(__typeof__((array)->items[0]))); \
	} while (0)

#define array_free(array)                               \
	do {                                            \
		free((array)->items);                   \
		(array)->items = NULL;                  \
		(array)->count = (array)->capacity = 0; \
	} while (0)
