/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/arena.h"
#include "base/map.h"

/* Numbers distinct strings from 0, and keeps a copy of each. All zeroes is an empty one. */
struct string_table {
	ARRAY(const char *) strings;
	struct map by_hash;
	struct arena arena;
};

u32 string_table_add(struct string_table *table, const char *text);
void string_table_free(struct string_table *table);

/* The table's copy. Equal strings give the same pointer. */
static inline const char *string_table_intern(struct string_table *table, const char *text)
{
	u32 index = string_table_add(table, text);

	return table->strings.items[index];
}
