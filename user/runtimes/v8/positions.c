// SPDX-License-Identifier: GPL-2.0-or-later
/* From places in code and bytecode to places in the source. */
#include "base/cursor.h"
#include "runtimes/v8/v8.h"

#define MAX_INLINED 128
/* The first bytecodes are prefixes that widen the next one's operands, by turns to 2 and 4 bytes. */
#define NR_PREFIXES 4

/* Both are kept plus 1, so that 0 is none. */
static s32 script_position(u64 position)
{
	return (s32)(position >> 1 & 0x3fffffff) - 1;
}

static u32 inlined_call_number(u64 position)
{
	return position >> 31 & 0xffff;
}

static s64 take_signed(struct cursor *table)
{
	u64 value = cursor_uleb(table);

	return (s64)(value >> 1 ^ -(value & 1));
}

/* A table has the changes of offset and position from one entry to the next. It returns 0 for none. */
static u64 position_at(const struct vm_walk *walk, struct bytes bytes, s64 offset)
{
	struct cursor table = cursor_over(bytes.items, bytes.size);
	u64 position = 0, at = 0;

	while (cursor_left(&table)) {
		/* Below the change of offset are flags that do not matter here. */
		at += cursor_uleb(&table) >> layout_of(walk)->release->position_flags;
		/* Offsets count from the function's entry, which is at -1. */
		if (at > (u64)(offset + 1))
			break;
		position += take_signed(&table);
	}
	return table.failed ? 0 : position;
}

void bytecode_read_positions(struct vm_walk *walk, struct bytecode *bytecode, u64 address)
{
	bytecode->size = v8_array_length(walk, address);
	bytecode->positions = v8_copy_bytes(
		walk, field_of(walk, address, layout_of(walk)->release->bytecode_positions));
}

struct vm_location *bytecode_location(struct vm_walk *walk, const struct bytecode *bytecode,
				      s32 offset)
{
	bool is_inside = offset >= 0 && (u32)offset < bytecode->size;
	u64 key = note_key(bytecode->object.serial, is_inside ? offset + 1 : 0);
	struct vm_location *location = map_get_pointer(&walk->vm->store.notes, key);

	if (likely(location))
		return location;
	location = v8_location(
		walk, &bytecode->function,
		is_inside ? script_position(position_at(walk, bytecode->positions, offset)) : -1);
	map_set_pointer(&walk->vm->store.notes, key, location);
	return location;
}

u32 baseline_prologue_size(const struct js_code *code)
{
	struct cursor table = cursor_over(code->positions.items, code->positions.size);

	return cursor_uleb(&table);
}

/* Or 0. */
static u32 take_bytecode(const struct v8_layout *layout, struct cursor *bytecodes)
{
	u32 first = cursor_fixed(bytecodes, 1), has_prefix = first < NR_PREFIXES;
	u32 number = has_prefix ? cursor_fixed(bytecodes, 1) : first;
	u32 scale = has_prefix ? 1 + first % 2 : 0;
	u32 size = number < layout->nr_bytecodes ?
			   layout->bytecode_sizes[scale * layout->nr_bytecodes + number] :
			   0;

	return size && cursor_take(bytecodes, size - 1) && !bytecodes->failed ? has_prefix + size :
										0;
}

s32 baseline_offset(struct vm_walk *walk, const struct js_code *code, u32 offset)
{
	struct cursor table = cursor_over(code->positions.items, code->positions.size);
	struct cursor bytecodes = cursor_over(code->bytecodes.items, code->bytecodes.size);
	u64 end = cursor_uleb(&table);
	s32 at = 0;

	if (offset < end)
		return -1;
	for (u32 size; (size = take_bytecode(layout_of(walk), &bytecodes)); at += (s32)size) {
		end += cursor_uleb(&table);
		if (offset < end)
			return at;
	}
	return -1;
}

struct vm_locations optimised_locations(struct vm_walk *walk, const struct js_code *code,
					u32 offset)
{
	u64 position = position_at(walk, code->positions, offset);
	struct vm_location *items[MAX_INLINED];
	u32 count = 0;

	/* Nothing tells which of its inlined calls this is in, as with Maglev in V8 12. */
	if (code->nr_calls && !code->positions.size && !code->nr_checkpoints)
		items[count++] = NULL;
	for (u32 number; (number = inlined_call_number(position));) {
		const struct inlined_call *call = code->calls + number - 1;

		if (number > code->nr_calls || count + 1 == MAX_INLINED)
			return (struct vm_locations){ 0 };
		items[count++] = call->function.function ? v8_location(walk, &call->function,
								       script_position(position)) :
							   NULL;
		position = call->position;
	}
	items[count++] = v8_location(walk, &code->function, script_position(position));
	return (struct vm_locations){ count,
				      store_copy(&walk->vm->store, items, count * sizeof(*items)) };
}
