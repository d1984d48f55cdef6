// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * In V8 13, Maglev writes no source positions, and in 14 those of some calls are a statement behind.
 * It still has to say which interpreted frames would replace its own at each call and each check, and
 * those tell the functions and lines.
 */
#include "base/cursor.h"
#include "runtimes/v8/v8.h"

/* In the data of optimised code. An exit is a bytecode offset, a translation and its own offset. */
#define TRANSLATIONS_INDEX 0
#define BYTECODES_INDEX 2
#define FIRST_EXIT_INDEX 12
#define EXIT_ITEMS 3
#define MAX_EXITS 65536
#define MAX_FRAMES 64
#define MAX_INSTRUCTIONS (16U << 20) /* in all of a function's translations */

enum operation {
	LAST_INTERPRETED_FRAME = 1,
	BEGIN_WITHOUT_FEEDBACK = 14,
	BEGIN_WITH_FEEDBACK = 15,
	REPEAT =
		44, /* what is at the same place in an earlier translation; those above hold their count */
};

static const char operand_counts[REPEAT + 1] = "64332134333100331110111111111111111110111112";

struct instruction {
	u32 operation;
	u64 operands[6];
};

struct reader {
	struct vm_walk *walk;
	struct bytes translations;
	u64 literals, bytecodes;
	u32 nr_instructions;
	struct map functions; /* struct bytecode, by its index */
	struct map exits; /* struct vm_locations, by the exit's offset */
	ARRAY(struct checkpoint) points;
};

static struct instruction take_instruction(struct cursor *from)
{
	struct instruction instruction = { .operation = cursor_fixed(from, 1) };

	if (instruction.operation > REPEAT)
		return (struct instruction){ REPEAT, { instruction.operation - REPEAT - 1 } };
	for (int i = 0;
	     i <
	     (instruction.operation == REPEAT ? 1 : operand_counts[instruction.operation] - '0');
	     i++)
		instruction.operands[i] = cursor_uleb(from);
	return instruction;
}

static bool is_beginning(const struct instruction *instruction)
{
	return instruction->operation == BEGIN_WITH_FEEDBACK ||
	       instruction->operation == BEGIN_WITHOUT_FEEDBACK;
}

static struct cursor cursor_from(struct bytes bytes, u64 offset)
{
	struct cursor cursor = cursor_over(bytes.items, bytes.size);

	cursor_take(&cursor, offset);
	return cursor;
}

/* Its operands have their signs in the lowest bit: the offset, the function and the bytecode. */
static struct vm_location *location_of(struct reader *reader, const struct instruction *frame)
{
	struct vm_walk *walk = reader->walk;
	struct bytecode *bytecode = map_get_pointer(&reader->functions, frame->operands[2]);

	if (!bytecode) {
		u64 address = v8_item(walk, reader->bytecodes, frame->operands[2] / 2);

		bytecode = store_alloc(&walk->vm->store, sizeof(*bytecode));
		if (!v8_read_function(walk, v8_item(walk, reader->literals, frame->operands[1] / 2),
				      &bytecode->function))
			return NULL;
		bytecode->object.serial = ++walk->vm->store.last_serial;
		bytecode_read_positions(walk, bytecode, address);
		map_set_pointer(&reader->functions, frame->operands[2], bytecode);
	}
	return bytecode_location(walk, bytecode,
				 frame->operands[0] % 2 ? -1 : (s32)(frame->operands[0] / 2));
}

/* A translation lists the frames from the outermost, each followed by its values. */
static struct vm_locations translate(struct reader *reader, u32 offset)
{
	struct cursor own = cursor_from(reader->translations, offset), earlier;
	struct instruction next = take_instruction(&own);
	struct vm_location *items[MAX_FRAMES], **first = items + MAX_FRAMES;
	u64 left = next.operands[2], repeats = 0;

	if (!is_beginning(&next) || left > MAX_FRAMES)
		return (struct vm_locations){ 0 };
	earlier = cursor_from(reader->translations, offset - next.operands[0]);
	take_instruction(&earlier);
	while (left && !own.failed) {
		struct instruction same = take_instruction(&earlier);

		if (++reader->nr_instructions > MAX_INSTRUCTIONS)
			return (struct vm_locations){ 0 };
		if (!repeats) {
			next = take_instruction(&own);
			repeats = next.operation == REPEAT ? next.operands[0] : 0;
		}
		if (repeats) {
			next = same;
			repeats = earlier.failed ? 0 : repeats - 1;
			own.failed |= earlier.failed;
		}
		if (is_beginning(&next) || own.failed)
			break;
		if (next.operation <= LAST_INTERPRETED_FRAME) {
			*--first = location_of(reader, &next);
			left--;
		}
	}
	left = items + MAX_FRAMES - first;
	return (struct vm_locations){ left, store_copy(&reader->walk->vm->store, first,
						       left * sizeof(*first)) };
}

static void add_point(struct reader *reader, u64 offset, u64 exit)
{
	const struct vm_locations *locations = map_get_pointer(&reader->exits, exit);

	if (locations)
		array_push(&reader->points, (struct checkpoint){ offset, *locations });
}

/* A check ends in a jump to its exit. */
static void add_checks(struct reader *reader, const struct js_code *code)
{
	u8 *bytes = xmalloc(code->size + 1);

	memory_read(reader->walk->vm->memory, code->start, bytes, code->size);
	for (u32 end = 6; end <= code->size; end++) {
		if (bytes[end - 6] == 0x0f && (bytes[end - 5] & 0xf0) == 0x80)
			add_point(reader, end, end + s32_at(bytes + end - 4));
	}
	free(bytes);
}

static void add_calls(struct reader *reader, const struct js_code *code)
{
	for (u32 i = 0; i < code->safepoints.count && i < MAX_EXITS; i++) {
		struct safepoint call = safepoint_at(&code->safepoints, i);

		add_point(reader, call.end, call.exit);
	}
}

static int compare_points(const void *left, const void *right)
{
	return compare_u64(((const struct checkpoint *)left)->offset,
			   ((const struct checkpoint *)right)->offset);
}

void v8_read_checkpoints(struct vm_walk *walk, struct js_code *code, u64 data)
{
	struct reader reader = { walk, v8_copy_bytes(walk, v8_item(walk, data, TRANSLATIONS_INDEX)),
				 v8_item(walk, data, layout_of(walk)->release->literals_index),
				 .bytecodes = v8_item(walk, data, BYTECODES_INDEX) };
	u32 end = min_u64(v8_array_length(walk, data), MAX_EXITS * EXIT_ITEMS);
	struct vm_store *store = &walk->vm->store;

	if (!reader.translations.items)
		return;
	for (u32 at = FIRST_EXIT_INDEX; at + EXIT_ITEMS <= end; at += EXIT_ITEMS) {
		struct vm_locations found =
			translate(&reader, small_integer(v8_item(walk, data, at + 1)));
		const struct vm_location *outermost =
			found.count ? found.items[found.count - 1] : NULL;

		if (outermost && outermost->function == code->function.function)
			map_set_pointer(&reader.exits, small_integer(v8_item(walk, data, at + 2)),
					store_copy(store, &found, sizeof(found)));
	}
	add_checks(&reader, code);
	add_calls(&reader, code);
	array_sort(&reader.points, compare_points);
	code->nr_checkpoints = reader.points.count;
	code->checkpoints = store_copy(store, reader.points.items,
				       reader.points.count * sizeof(*reader.points.items));
	array_free(&reader.points);
	map_free(&reader.functions);
	map_free(&reader.exits);
}

struct vm_locations checkpoint_locations(const struct js_code *code, u32 offset, bool is_exact)
{
	const struct checkpoint *point = code->checkpoints, *end = point + code->nr_checkpoints;

	while (point < end && point->offset < offset)
		point++;
	return point < end && (is_exact || point->offset == offset) ? point->locations :
								      (struct vm_locations){ 0 };
}
