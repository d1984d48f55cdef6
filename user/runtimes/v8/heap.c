// SPDX-License-Identifier: GPL-2.0-or-later
/* The objects of V8's heap that all others are made of. Their layout is the same in every release. */
#include "runtimes/v8/v8.h"

#define MAP_TYPE 12
#define ARRAY_LENGTH 8
#define WEAK_BIT 2

#define STRING_LENGTH 12
#define STRING_BODY 16 /* its characters, its first part, or its resource */
#define STRING_MORE 24 /* its second part, its offset, or the resource's characters */
#define RESOURCE_CHARACTERS 8
#define MAX_PIECES 4096

enum string_type {
	STRING_SEQUENTIAL = 0,
	STRING_CONS = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
	STRING_REPRESENTATION = 7,
	STRING_IS_ONE_BYTE = 8,
	STRING_IS_UNCACHED = 16,
};

static u32 type_in_map(struct vm_walk *walk, u64 map)
{
	return is_reference(map) ? memory_number(walk->vm->memory, map - 1 + MAP_TYPE, 2) : NO_TYPE;
}

u32 v8_type_of(struct vm_walk *walk, u64 object)
{
	struct vm_memory *memory = walk->vm->memory;
	bool had_failed = memory->has_failed;
	u64 map = field_of(walk, object, 0), key = object_key(walk, OBJECT_TYPE_OF_MAP, map);
	u32 type = is_reference(map) ? (u32)map_get(&walk->vm->store.objects, key) - 1 : NO_TYPE;

	/* The maps of the types that matter here are never freed. */
	if (type == NO_TYPE &&
	    type_in_map(walk, field_of(walk, map, 0)) == layout_of(walk)->constants.map_type) {
		type = type_in_map(walk, map);
		map_set(&walk->vm->store.objects, key, type + 1);
	}
	memory->has_failed = had_failed;
	return type;
}

/* It is a small integer in some releases, and a plain one in others. */
u32 v8_array_length(struct vm_walk *walk, u64 array)
{
	u64 word = field_of(walk, array, ARRAY_LENGTH);

	return (u32)word ?: (u32)small_integer(word);
}

u64 v8_item(struct vm_walk *walk, u64 array, u32 index)
{
	return index < v8_array_length(walk, array) ?
		       field_of(walk, array, ARRAY_HEADER + 8 * index) & ~(u64)WEAK_BIT :
		       0;
}

struct bytes v8_copy_bytes(struct vm_walk *walk, u64 array)
{
	const struct v8_layout *layout = layout_of(walk);
	u32 type = v8_type_of(walk, array), size = v8_array_length(walk, array);
	u8 *bytes;

	if ((type != layout->constants.bytes_type && type != layout->trusted_bytes_type) ||
	    size > LARGEST_TABLE)
		return (struct bytes){ 0 };
	bytes = store_alloc(&walk->vm->store, size);
	memory_read(walk->vm->memory, array - 1 + ARRAY_HEADER, bytes, size);
	return (struct bytes){ bytes, size };
}

static u32 string_length(struct vm_walk *walk, u64 string)
{
	return memory_int(walk->vm->memory, string - 1 + STRING_LENGTH);
}

/* Where the characters of a string that is in one piece are; or 0. */
static u64 characters_of(struct vm_walk *walk, u64 string, u32 type)
{
	if ((type & STRING_REPRESENTATION) == STRING_SEQUENTIAL)
		return string - 1 + STRING_BODY;
	if ((type & STRING_REPRESENTATION) != STRING_EXTERNAL)
		return 0;
	if (!(type & STRING_IS_UNCACHED))
		return field_of(walk, string, STRING_MORE);
	return memory_word(walk->vm->memory,
			   field_of(walk, string, STRING_BODY) + RESOURCE_CHARACTERS);
}

static bool visit_pieces(struct vm_walk *walk, u64 string, piece_visitor *visit, void *context)
{
	u64 pending[MAX_PIECES];
	u32 count = 0, skipped = 0, sliced_length = 0;

	pending[count++] = string;
	for (u32 left = 4 * MAX_PIECES; count && left && count < MAX_PIECES; left--) {
		u32 type = v8_type_of(walk, string = pending[--count]);
		u32 width = type & STRING_IS_ONE_BYTE ? 1 : 2;
		u64 characters;

		if (type >= layout_of(walk)->constants.first_non_string)
			return false;
		switch (type & STRING_REPRESENTATION) {
		case STRING_CONS:
			pending[count++] = field_of(walk, string, STRING_MORE);
			pending[count++] = field_of(walk, string, STRING_BODY);
			continue;
		case STRING_SLICED:
			skipped = small_integer(field_of(walk, string, STRING_MORE));
			sliced_length = string_length(walk, string);
			/* fallthrough */
		case STRING_THIN:
			pending[count++] = field_of(walk, string, STRING_BODY);
			continue;
		default:
			characters = characters_of(walk, string, type);
		}
		if (!characters || !visit(context, characters + (u64)skipped * width,
					  sliced_length ?: string_length(walk, string), width))
			return false;
		skipped = sliced_length = 0;
	}
	return !count;
}

/* A young string moves with every scavenge, which no epoch tells of. Its holder then points elsewhere. */
bool v8_visit_string(struct vm_walk *walk, u64 holder, u32 offset, piece_visitor *visit,
		     void *context)
{
	struct vm_memory *memory = walk->vm->memory;
	u64 string = field_of(walk, holder, offset), again = 0;
	u32 type = v8_type_of(walk, string);

	if (!is_reference(string) ||
	    (type != NO_TYPE && type >= layout_of(walk)->constants.first_non_string))
		return false;
	if (visit_pieces(walk, string, visit, context) &&
	    memory_read_now(memory, holder - 1 + offset, &again, sizeof(again)) && again == string)
		return true;
	memory->has_failed = true;
	return false;
}

struct text_reader {
	struct vm_memory *memory;
	struct wide_text text;
};

static bool add_piece(void *context, u64 address, u32 length, u32 width)
{
	struct text_reader *reader = context;

	return wide_text_read(&reader->text, reader->memory, address, length, width);
}

const char *v8_text(struct vm_walk *walk, u64 holder, u32 offset, char text[VM_NAME_BYTES])
{
	struct text_reader reader = { .memory = walk->vm->memory };

	if (!v8_visit_string(walk, holder, offset, add_piece, &reader))
		reader.text.length = 0;
	return wide_text_to_utf8(&reader.text, text);
}
