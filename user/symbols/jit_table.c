// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit_table.h"

#include <string.h>

#define BLOCK_SHIFT 11
#define MAX_BLOCKS 512
#define MAX_CODE_SIZE (1ULL << 32)
#define MAX_NAME_LENGTH 4096
#define MAX_MEMORY (256 << 20)

struct jit_link {
	const struct jit_code *code;
	struct jit_link *older;
};

static struct jit_link *link_to(struct jit_table *table, const struct jit_code *code,
				struct jit_link *older)
{
	struct jit_link *link = arena_alloc(&table->arena, sizeof(*link));

	*link = (struct jit_link){ code, older };
	return link;
}

void jit_table_add(struct jit_table *table, u64 start, u64 size, u64 from_ns, const char *name,
		   size_t name_length)
{
	if (!size || size > MAX_CODE_SIZE || start + size < start || !name_length ||
	    table->arena.total + table->by_block.capacity * sizeof(struct map_slot) > MAX_MEMORY)
		return;
	name_length = min_u64(name_length, MAX_NAME_LENGTH);

	struct jit_code *code = arena_alloc(&table->arena, sizeof(*code) + name_length + 1);
	char *copy = memcpy(code + 1, name, name_length);
	u64 first = start >> BLOCK_SHIFT, last = (start + size - 1) >> BLOCK_SHIFT;

	copy[name_length] = '\0';
	*code = (struct jit_code){ start, size, from_ns, table->sure_ns, copy };
	table->count++;
	if (last - first >= MAX_BLOCKS) {
		table->large = link_to(table, code, table->large);
		return;
	}
	for (u64 block = first; block <= last; block++)
		map_set_pointer(&table->by_block, block,
				link_to(table, code, map_get_pointer(&table->by_block, block)));
}

void jit_table_free(struct jit_table *table)
{
	map_free(&table->by_block);
	arena_free(&table->arena);
}

static bool covers(const struct jit_code *code, u64 address)
{
	return address - code->start < code->size;
}

static bool has_rival(const struct jit_link *const lists[2], const struct jit_code *code,
		      u64 address)
{
	for (size_t i = 0; i < 2; i++) {
		for (const struct jit_link *link = lists[i]; link; link = link->older) {
			if (covers(link->code, address) && link->code->from_ns <= code->from_ns &&
			    strcmp(link->code->name, code->name) != 0)
				return true;
		}
	}
	return false;
}

struct jit_answer jit_table_find(const struct jit_table *table, u64 address, u64 time_ns)
{
	const struct jit_link *lists[] = {
		map_get_pointer(&table->by_block, address >> BLOCK_SHIFT), table->large
	};
	const struct jit_code *current = NULL, *next = NULL;
	struct jit_answer answer;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct jit_link *link = lists[i]; link; link = link->older) {
			const struct jit_code *code = link->code;

			if (!covers(code, address))
				continue;
			if (code->from_ns > time_ns) {
				if (!next || code->from_ns < next->from_ns)
					next = code;
			} else if (!current || code->from_ns > current->from_ns) {
				current = code;
			}
		}
	}
	answer = (struct jit_answer){ current ? current : next, current ? current->from_ns : 0,
				      next ? next->from_ns : UINT64_MAX };
	if (!current || !current->sure_ns || !has_rival(lists, current, address))
		return answer;
	if (time_ns < current->sure_ns)
		return (struct jit_answer){ NULL, answer.from_ns,
					    min_u64(answer.until_ns, current->sure_ns) };
	answer.from_ns = current->sure_ns;
	return answer;
}
