// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/python/objects.h"

#include "runtimes/codes.h"

#define PAGE_BYTES 4096
#define HEADS_AT_ONCE 256
#define MAX_BASES 16
#define MAX_TYPES 1024
#define MAX_ITEMS 65536
#define ITEMS_AT_ONCE 128
#define LONGEST_KEY 24
#define LAST_CODE_POINT 0x10ffff

/* A string's state, from its width on. */
#define STR_WIDTH(state) ((state)&7)
#define STR_IS_COMPACT (1U << 3)
#define STR_IS_ASCII (1U << 4)

static u32 rest_of_page(u64 address, u32 most)
{
	return min_u64(PAGE_BYTES - address % PAGE_BYTES, most);
}

void heap_forget_types(struct heap *heap)
{
	map_for_each(slot, &heap->types)
		free(slot->pointer);
	map_free(&heap->types);
}

static enum type_kind kind_named(const char *name)
{
	static const struct {
		const char *name;
		enum type_kind kind;
	} known[] = {
		{ "str", TYPE_STR },
		{ "int", TYPE_INT },
		{ "bytes", TYPE_BYTES },
		{ "set", TYPE_SET },
		{ "code", TYPE_CODE },
		{ "_contextvars.Context", TYPE_CONTEXT },
		{ "coroutine", TYPE_COROUTINE },
		{ "async_generator", TYPE_COROUTINE },
		{ "generator", TYPE_GENERATOR },
		{ "coroutine_wrapper", TYPE_WRAPPER },
		{ "async_generator_asend", TYPE_WRAPPER },
		{ "async_generator_athrow", TYPE_WRAPPER },
		{ "anext_awaitable", TYPE_WRAPPER },
		{ "_GatheringFuture", TYPE_GATHERING },
		{ "_asyncio.Future", TYPE_FUTURE },
		{ "_asyncio.Task", TYPE_TASK },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (!strcmp(name, known[i].name))
			return known[i].kind;
	}
	return TYPE_OTHER;
}

static bool read_type_name(struct heap *heap, u64 type, char *name, u32 room)
{
	u64 text = memory_word(heap->memory, type + heap->awaits->type_name);
	u32 size = rest_of_page(text, room - 1);

	memset(name, 0, room);
	if (!memory_read(heap->memory, text, name, size))
		return false;
	return strlen(name) < size || memory_read(heap->memory, text, name, room - 1);
}

/* Every class derives from object, which tells a type from what only looks like one. */
static struct type read_type(struct heap *heap, u64 address)
{
	struct type type = { .kind = TYPE_OTHER };
	char name[sizeof(type.name)];

	for (u32 i = 0; i < MAX_BASES && read_type_name(heap, address, name, sizeof(name)); i++) {
		if (!i)
			memcpy(type.name, name, sizeof(name));
		if (type.kind == TYPE_OTHER) {
			type.kind = kind_named(name);
			type.size = memory_word(heap->memory, address + heap->layout->type_size);
		}
		address = memory_word(heap->memory, address + heap->awaits->type_base);
		if (!address && !strcmp(name, "object"))
			return type;
	}
	return (struct type){ .kind = TYPE_INVALID };
}

const struct type *heap_type(struct heap *heap, u64 address)
{
	static const struct type invalid = { .kind = TYPE_INVALID };
	struct type *known = map_get_pointer(&heap->types, address), type;

	if (known)
		return known;
	if (heap->types.count == MAX_TYPES)
		return &invalid;
	type = read_type(heap, address);
	if (type.kind == TYPE_INVALID)
		return &invalid;
	known = xmemdup(&type, sizeof(type));
	map_set_pointer(&heap->types, address, known);
	return known;
}

const struct type *heap_type_of(struct heap *heap, u64 object)
{
	return heap_type(heap, memory_word(heap->memory, object + heap->layout->object_type));
}

void heap_read_heads(struct heap *heap, struct head *heads, size_t count)
{
	struct memory_piece pieces[HEADS_AT_ONCE];

	for (size_t some; (some = min_u64(count, HEADS_AT_ONCE)); heads += some, count -= some) {
		for (size_t i = 0; i < some; i++)
			pieces[i] = (struct memory_piece){ heads[i].address, heads[i].bytes,
							   .size = rest_of_page(heads[i].address,
										HEAD_BYTES) };
		memory_read_pieces(heap->memory, pieces, some);
		for (size_t i = 0; i < some; i++)
			heads[i].size = pieces[i].is_read ? pieces[i].size : 0;
	}
}

bool head_bytes(struct heap *heap, const struct head *head, u64 offset, void *to, u32 size)
{
	if (offset > head->size || size > head->size - offset)
		return head->size && memory_read(heap->memory, head->address + offset, to, size);
	memcpy(to, head->bytes + offset, size);
	return true;
}

u64 head_word(struct heap *heap, const struct head *head, u64 offset)
{
	u64 word;

	return head_bytes(heap, head, offset, &word, sizeof(word)) ? word : 0;
}

const struct type *head_type(struct heap *heap, const struct head *head)
{
	return heap_type(heap, head_word(heap, head, heap->layout->object_type));
}

/* A string is as narrow as its characters allow, which vouches for what it says of its form. */
static bool fits_form(const struct hrs_bytes *text, bool is_ascii, bool is_whole)
{
	u32 least = is_ascii ? 0 : text->width == 1 ? 0x80 : 1U << 4 * text->width, highest = 0;

	for (u32 at = 0; at < text->size; at += text->width) {
		u32 point = 0;

		memcpy(&point, text->bytes + at, text->width);
		if (!point)
			return false;
		highest = max_u64(highest, point);
	}
	return is_ascii ? text->width == 1 && highest < 0x80 :
			  highest <= LAST_CODE_POINT && (highest >= least || !is_whole);
}

const char *head_text(struct heap *heap, const struct head *head, struct arena *arena)
{
	const struct hrs_python_layout *layout = heap->layout;
	u64 state = head_word(heap, head, layout->str_state) >> layout->str_width_shift;
	u64 length = head_word(heap, head, layout->str_length), offset;
	u64 room[(sizeof(struct hrs_bytes) + HRS_MAX_TEXT_BYTES) / sizeof(u64)];
	struct hrs_bytes *bytes = (void *)room;
	char text[MAX_UTF8_BYTES];
	u32 width = STR_WIDTH(state), end = 0;

	if (head_type(heap, head)->kind != TYPE_STR || (width != 1 && width != 2 && width != 4) ||
	    length > UINT32_MAX)
		return NULL;
	if (state & STR_IS_COMPACT)
		offset = state & STR_IS_ASCII ? layout->str_ascii_data : layout->str_data;
	else
		offset = head_word(heap, head, layout->str_data) - head->address;
	bytes->size = min_u64(length * width, HRS_MAX_TEXT_BYTES);
	bytes->width = width;
	/* A zero follows the text, which vouches for its length. */
	if (!head_bytes(heap, head, offset, bytes->bytes, bytes->size) ||
	    !head_bytes(heap, head, offset + length * width, &end, width) || end ||
	    !fits_form(bytes, state & STR_IS_ASCII, bytes->size == length * width))
		return NULL;
	bytes_to_utf8(bytes, text);
	return arena_string(arena, text);
}

/* Returns its place among so many keys, or their number. */
static size_t find_key(struct heap *heap, const u64 *keys, size_t stride, size_t count,
		       const char *name)
{
	const struct hrs_python_layout *layout = heap->layout;
	u32 size = layout->str_ascii_data + strlen(name) + 1;
	u8 bytes[ITEMS_AT_ONCE][UINT8_MAX + LONGEST_KEY];
	struct memory_piece pieces[ITEMS_AT_ONCE] = { 0 };
	size_t at = 0;

	if (size > sizeof(bytes[0]))
		return count;
	for (size_t i = 0; i < count; i++)
		pieces[i] = (struct memory_piece){ keys[i * stride], bytes[i], .size = size };
	memory_read_pieces(heap->memory, pieces, count);
	while (at < count &&
	       !(pieces[at].is_read && word_in(bytes[at], layout->str_length) == strlen(name) &&
		 !memcmp(bytes[at] + layout->str_ascii_data, name, strlen(name) + 1)))
		at++;
	return at;
}

/* Without an array of values, each follows its key. Keys of any type have their hash before them. */
static u64 look_up(struct heap *heap, u64 keys, u64 values, const char *name)
{
	const struct hrs_python_layout *layout = heap->layout;
	struct head head = { .address = keys };
	u64 entries[3 * ITEMS_AT_ONCE] = { 0 }, first, count;
	size_t stride, some, at;

	heap_read_heads(heap, &head, 1);
	stride = (u8)head_word(heap, &head, layout->keys_kind) ? 2 : 3;
	first = layout->keys_indices +
		(UINT64_C(1) << head_word(heap, &head, layout->keys_log2_index_bytes) % 64);
	count = min_u64(head_word(heap, &head, layout->keys_count), MAX_ITEMS);
	for (size_t done = 0; done < count; done += some) {
		some = min_u64(count - done, ITEMS_AT_ONCE);
		if (!head_bytes(heap, &head, first + done * stride * sizeof(u64), entries,
				some * stride * sizeof(u64)))
			break;
		at = find_key(heap, entries + stride - 2, stride, some, name);
		if (at < some)
			return values ? memory_word(heap->memory,
						    values + layout->values_items +
							    (done + at) * sizeof(u64)) :
					entries[at * stride + stride - 1];
	}
	return 0;
}

u64 heap_item(struct heap *heap, u64 dict, const char *name)
{
	return look_up(heap, memory_word(heap->memory, dict + heap->layout->dict_keys),
		       memory_word(heap->memory, dict + heap->layout->dict_values), name);
}

/* An object's values are in its dictionary, or else in an array for which its type has the keys. */
u64 heap_attribute(struct heap *heap, u64 object, const char *name)
{
	const struct hrs_python_layout *layout = heap->layout;
	u64 dict = memory_word(heap->memory, object + layout->object_dict), values;
	u64 type = memory_word(heap->memory, object + layout->object_type);

	if (dict && !(dict & 1))
		return heap_item(heap, dict, name);
	if (dict)
		values = dict + 1;
	else if (layout->object_values)
		values = memory_word(heap->memory, object + layout->object_values);
	else
		values = object + memory_word(heap->memory, type + layout->type_size);
	return look_up(heap, memory_word(heap->memory, type + layout->type_keys), values, name);
}
