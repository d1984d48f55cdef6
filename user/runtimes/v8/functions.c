// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "base/clock.h"
#include "runtimes/v8/v8.h"
#include "runtimes/vm/symbols.h"

#define SCRIPT_SOURCE 8
#define SCRIPT_NAME 16
#define SCRIPT_LINE_OFFSET 24
#define SCRIPT_ID 64
#define LAST_SCRIPT_FIELD 104
#define OUTERMOST_FUNCTIONS 2
#define MAX_CONSTANTS 256
#define LONGEST_SOURCE (256U << 20)
#define MAX_LINES (4U << 20)
#define CHUNK_BYTES 65536

#define SHARED_DATA 8
#define DEBUG_INFO_SCRIPT 24
#define INTERPRETER_DATA_BYTECODE 8
#define FEEDBACK_SHARED 24

#define SCOPE_NR_LOCALS 24
#define SCOPE_START 32 /* where the fixed part of a scope has room for it */
#define FIXED_WORDS_WITH_START 5
/* From this many on, the names of a scope's variables are in one table. */
#define MANY_LOCALS 75

struct line_counter {
	struct vm_memory *memory;
	ARRAY(u32) starts;
	u32 position, previous;
	bool is_too_long;
};

static void count_character(struct line_counter *counter, u32 character)
{
	if (character == '\n' && counter->previous == '\r')
		counter->starts.items[counter->starts.count - 1]++;
	else if (character == '\n' || character == '\r' || (character & ~1U) == 0x2028)
		array_push(&counter->starts, counter->position + 1);
	counter->previous = character;
	counter->position++;
}

static bool count_lines(void *context, u64 address, u32 length, u32 width)
{
	struct line_counter *counter = context;
	u8 bytes[CHUNK_BYTES];

	/* Such a script gets no lines, but still its name. */
	counter->is_too_long |= length > LONGEST_SOURCE - counter->position;
	for (u64 left = (u64)length * width, size; left && !counter->is_too_long;
	     left -= size, address += size) {
		size = min_u64(left, sizeof(bytes));
		counter->is_too_long = counter->starts.count > MAX_LINES;
		if (!memory_read_now(counter->memory, address, bytes, size))
			return false;
		for (const u8 *at = bytes; at < bytes + size; at += width)
			count_character(counter, width == 2 ? at[0] | at[1] << 8 : at[0]);
	}
	return true;
}

static const struct script *read_script(struct vm_walk *walk, u64 address)
{
	struct vm_store *store = &walk->vm->store;
	u32 id = small_integer(field_of(walk, address, SCRIPT_ID));
	u64 key = object_key(walk, OBJECT_SCRIPT, 8ULL * id);
	struct script *script = map_get_pointer(&store->objects, key);
	struct line_counter counter = { .memory = walk->vm->memory };
	char name[VM_NAME_BYTES];

	if (script)
		return script;
	v8_text(walk, address, SCRIPT_NAME, name);
	script = store_alloc(store, sizeof(*script));
	script->id = id;
	script->has_name = *name;
	script->file = string_table_intern(&store->strings,
					   *name ? text_after(name, "file://") ?: name : "<eval>");
	if (v8_visit_string(walk, address, SCRIPT_SOURCE, count_lines, &counter) &&
	    !counter.is_too_long) {
		script->first_line = 1 + small_integer(field_of(walk, address, SCRIPT_LINE_OFFSET));
		script->nr_lines = counter.starts.count;
		script->line_starts =
			store_copy(store, counter.starts.items, script->nr_lines * sizeof(u32));
	}
	array_free(&counter.starts);
	script->met_ns = monotonic_ns();
	/* A collection may have been moving it. */
	if (walk->vm->memory->has_failed ||
	    small_integer(field_of(walk, address, SCRIPT_ID)) != (s32)id)
		return NULL;
	map_set_pointer(&store->objects, key, script);
	return script;
}

/* How many lines begin at or before a position, but for the first. */
static u32 lines_before(const struct script *script, u32 position)
{
	u32 low = 0, high = script->nr_lines;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (script->line_starts[middle] <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static u32 line_at(const struct script *script, u32 position)
{
	s32 line = (s32)(script->first_line + lines_before(script, position));

	return script->line_starts && line > 0 ? line : 0;
}

struct vm_location *v8_location(struct vm_walk *walk, const struct js_function *function,
				s32 position)
{
	return store_location(&walk->vm->store, function->function,
			      position < 0 ? function->function->first_line :
					     line_at(function->script, position));
}

/*
 * After its variables a scope has the function's name, a slot, and the name that V8 has inferred if
 * it is a function's. Older releases go on with its start. Returns that.
 */
static u32 read_scope(struct vm_walk *walk, u64 scope, char name[VM_NAME_BYTES])
{
	u32 fixed_words = layout_of(walk)->constants.scope_variables;
	u32 nr_locals = small_integer(field_of(walk, scope, SCOPE_NR_LOCALS));
	u32 at = 8 * (1 + fixed_words + (nr_locals < MANY_LOCALS ? nr_locals : 1) + nr_locals);
	u64 third = field_of(walk, scope, at + 16);

	if (!*v8_text(walk, scope, at, name))
		v8_text(walk, scope, at + 16, name);
	if (fixed_words >= FIXED_WORDS_WITH_START)
		return small_integer(field_of(walk, scope, SCOPE_START));
	return small_integer(is_reference(third) ? field_of(walk, scope, at + 24) : third);
}

static u64 script_of(struct vm_walk *walk, u64 shared)
{
	const struct v8_constants *constants = &layout_of(walk)->constants;
	u64 script = field_of(walk, shared, constants->shared_script);

	if (v8_type_of(walk, script) == constants->debug_info_type)
		script = field_of(walk, script, DEBUG_INFO_SCRIPT);
	return v8_type_of(walk, script) == constants->script_type ? script : 0;
}

static void name_by_place(const struct script *script, u32 start, char name[VM_NAME_BYTES])
{
	u32 before = lines_before(script, start);

	if (!start)
		snprintf(name, VM_NAME_BYTES, "(top level)");
	else
		snprintf(name, VM_NAME_BYTES, "(anonymous at %u:%u)", line_at(script, start),
			 start - (before ? script->line_starts[before - 1] : 0) + 1);
}

bool v8_read_function(struct vm_walk *walk, u64 shared, struct js_function *function)
{
	const struct v8_constants *constants = &layout_of(walk)->constants;
	u64 scope = field_of(walk, shared, constants->shared_name), script;
	char name[VM_NAME_BYTES];
	u32 start;

	if (v8_type_of(walk, shared) != constants->shared_type ||
	    v8_type_of(walk, scope) != constants->scope_type || !(script = script_of(walk, shared)))
		return false;
	function->script = read_script(walk, script);
	start = read_scope(walk, scope, name);
	if (!function->script || walk->vm->memory->has_failed)
		return false;
	if (!*name)
		name_by_place(function->script, start, name);
	function->function = store_function(
		&walk->vm->store,
		(struct vm_function){ name, function->script->file,
				      .first_line = line_at(function->script, start) });
	function->identity =
		identity_with((u64)function->script->id << 32 | start, function->function->serial);
	return true;
}

static bool has_bytecode(struct vm_walk *walk, u64 shared, u64 bytecode)
{
	const struct v8_layout *layout = layout_of(walk);
	u64 data;

	if (v8_type_of(walk, shared) != layout->constants.shared_type)
		return false;
	data = field_of(walk, shared, SHARED_DATA);
	if (data != bytecode && v8_type_of(walk, data) == layout->constants.code_type)
		data = field_of(walk, data, layout->release->code_data);
	if (data != bytecode && v8_type_of(walk, data) == layout->constants.interpreter_data_type)
		data = field_of(walk, data, INTERPRETER_DATA_BYTECODE);
	return data == bytecode;
}

/*
 * A young closure moves with every scavenge. What it leaves behind is still good until it is
 * overwritten, and the bytecode tells whether it was.
 */
u64 v8_owner_of_bytecode(struct vm_walk *walk, u64 bytecode)
{
	const struct v8 *v8 = walk->vm->state;
	u64 shared = field_of(walk, v8->closure, layout_of(walk)->constants.function_shared);

	for (size_t i = 0; !has_bytecode(walk, shared, bytecode); i++) {
		if (i == ARRAY_SIZE(v8->feedback))
			return 0;
		shared = field_of(walk, v8->feedback[i], FEEDBACK_SHARED);
	}
	walk->vm->memory->has_failed = false;
	return shared;
}

/* A function that runs once has no feedback. If it still runs, its frame has the closure's new place. */
static u64 owner_by_live_frame(struct vm_walk *walk, u64 bytecode)
{
	const struct v8 *v8 = walk->vm->state;
	u64 shared = field_of(walk, memory_word(walk->vm->memory, v8->closure_slot),
			      layout_of(walk)->constants.function_shared);

	if (!has_bytecode(walk, shared, bytecode))
		return 0;
	walk->vm->memory->has_failed = false;
	return shared;
}

/* A script lists its functions in order, so the one that holds all others is among the first. */
static u64 owner_in_script(struct vm_walk *walk, u64 script, u64 bytecode)
{
	for (u32 at = SCRIPT_ID + 8; at <= LAST_SCRIPT_FIELD; at += 8) {
		u64 list = field_of(walk, script, at);

		for (u32 i = 0; i < OUTERMOST_FUNCTIONS; i++) {
			if (has_bytecode(walk, v8_item(walk, list, i), bytecode))
				return v8_item(walk, list, i);
		}
	}
	return 0;
}

/*
 * A module's top level soon ends, and its closure with it. Among its constants are the functions that
 * it defines, which lead to the script. Fields are tried in turn, since the result proves itself.
 */
static u64 owner_by_constants(struct vm_walk *walk, u64 bytecode)
{
	const struct v8_constants *constants = &layout_of(walk)->constants;

	for (u32 at = ARRAY_HEADER; at + 8 <= constants->bytecode_header; at += 8) {
		u64 pool = field_of(walk, bytecode, at), item, shared;

		for (u32 i = 0; i < MAX_CONSTANTS && (item = v8_item(walk, pool, i)); i++) {
			if (v8_type_of(walk, item) != constants->shared_type)
				continue;
			shared = owner_in_script(walk, script_of(walk, item), bytecode);
			walk->vm->memory->has_failed &= !shared;
			return shared;
		}
	}
	return 0;
}

static struct vm_object *read_bytecode(struct vm_walk *walk, u64 address, struct vm_object *object)
{
	const struct v8_layout *layout = layout_of(walk);
	struct bytecode *known = (struct bytecode *)object, bytecode = { 0 };

	if (v8_type_of(walk, address) != layout->constants.bytecode_type)
		return NULL;
	bytecode.shared = known && has_bytecode(walk, known->shared, address) ?
				  known->shared :
				  v8_owner_of_bytecode(walk, address);
	bytecode.shared = bytecode.shared			     ?:
				  owner_by_live_frame(walk, address) ?:
				  owner_by_constants(walk, address);
	if (!bytecode.shared || !v8_read_function(walk, bytecode.shared, &bytecode.function))
		return NULL;
	bytecode.object.identity = bytecode.function.identity;
	if (known && known->object.identity == bytecode.object.identity) {
		known->shared = bytecode.shared;
		return object;
	}
	bytecode_read_positions(walk, &bytecode, address);
	return walk->vm->memory->has_failed ?
		       NULL :
		       store_copy(&walk->vm->store, &bytecode, sizeof(bytecode));
}

const struct object_reader bytecode_reader = { OBJECT_BYTECODE, read_bytecode };

/* Its SharedFunctionInfo, or 0. */
static u64 builtin_of(struct vm_walk *walk, u64 closure)
{
	const struct v8_constants *constants = &layout_of(walk)->constants;
	u64 shared = field_of(walk, closure, constants->function_shared);

	return v8_type_of(walk, shared) == constants->shared_type && !script_of(walk, shared) &&
			       !walk->vm->memory->has_failed ?
		       shared :
		       0;
}

bool v8_is_builtin(struct vm_walk *walk, u64 closure)
{
	memory_refresh(walk->vm->memory);
	return builtin_of(walk, closure);
}

/* Those that a program makes as it runs, and that are therefore young, have no names. */
static struct vm_object *read_builtin(struct vm_walk *walk, u64 closure, struct vm_object *known)
{
	u64 shared = builtin_of(walk, closure);
	struct builtin builtin = { 0 };
	char name[VM_NAME_BYTES];

	if (!*v8_text(walk, shared, layout_of(walk)->constants.shared_name, name))
		return NULL;
	builtin.object.identity = identity_with(0, hash_bytes(name, strlen(name)));
	if (known && known->identity == builtin.object.identity)
		return known;
	builtin.location = store_built_in(&walk->vm->store, name, true);
	return store_copy(&walk->vm->store, &builtin, sizeof(builtin));
}

const struct object_reader builtin_reader = { OBJECT_BUILTIN, read_builtin };
