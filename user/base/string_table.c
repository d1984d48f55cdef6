// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/string_table.h"

#include <string.h>

u32 string_table_add(struct string_table *table, const char *text)
{
	u64 key = hash_bytes(text, strlen(text)), found;

	/* A string whose hash is taken by another goes under the next free key. */
	for (; (found = map_get(&table->by_hash, key)); key++) {
		if (!strcmp(table->strings.items[found - 1], text))
			return found - 1;
	}
	array_push(&table->strings, arena_string(&table->arena, text));
	map_set(&table->by_hash, key, table->strings.count);
	return table->strings.count - 1;
}

void string_table_free(struct string_table *table)
{
	array_free(&table->strings);
	map_free(&table->by_hash);
	arena_free(&table->arena);
}
