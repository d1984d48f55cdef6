// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Generated code is found from an address in it, by the header that comes before. The closure would
 * not do: it moves, and its code may no longer be the one that runs.
 */
#include "runtimes/v8/v8.h"

#define CODE_ALIGNMENT 32
#define LARGEST_CODE (4U << 20)
#define PAGE_BYTES 4096
#define STREAM_CODE 8
#define KIND_MASK 15
#define MAGLEV_AFTER_BASELINE 1
#define WRAPPER_SHARED 8
#define MAX_INLINED_CALLS 4096
#define LARGEST_BYTECODE (1U << 20)

struct raw_inlined_call {
	u64 position;
	s32 literal; /* below 0 for the compiled function itself */
	u32 unused;
};

/* The Code object whose instructions start there, or 0. */
static u64 code_starting_at(struct vm_walk *walk, u64 start)
{
	const struct v8_layout *layout = layout_of(walk);
	u64 header = start - layout->release->code_header + 1;
	u64 code = layout->release->code_start ? field_of(walk, header, STREAM_CODE) : header;

	if (v8_type_of(walk, code) != layout->constants.code_type ||
	    (code != header && field_of(walk, code, layout->release->code_start) != start))
		return 0;
	return code;
}

static bool read_inlined_calls(struct vm_walk *walk, struct js_code *code, u64 data)
{
	const struct v8_release *release = layout_of(walk)->release;
	struct bytes table = v8_copy_bytes(walk, v8_item(walk, data, release->id_index + 2));
	u64 literals = v8_item(walk, data, release->literals_index);
	struct raw_inlined_call raw;

	code->nr_calls = min_u64(table.size / sizeof(raw), MAX_INLINED_CALLS);
	code->calls = store_alloc(&walk->vm->store, code->nr_calls * sizeof(*code->calls));
	for (u32 i = 0; i < code->nr_calls; i++) {
		memcpy(&raw, table.items + i * sizeof(raw), sizeof(raw));
		code->calls[i] = (struct inlined_call){ code->function, raw.position };
		if (raw.literal >= 0 &&
		    !v8_read_function(walk, v8_item(walk, literals, raw.literal),
				      &code->calls[i].function))
			code->calls[i].function = (struct js_function){ 0 };
	}
	return !walk->vm->memory->has_failed;
}

static void copy_bytecodes(struct vm_walk *walk, struct js_code *code, u64 bytecode)
{
	const struct v8_layout *layout = layout_of(walk);
	u32 size = v8_array_length(walk, bytecode);
	u8 *bytes;

	if (v8_type_of(walk, bytecode) != layout->constants.bytecode_type ||
	    size > LARGEST_BYTECODE || !layout->nr_bytecodes)
		return;
	bytes = store_alloc(&walk->vm->store, size);
	memory_read(walk->vm->memory, bytecode - 1 + layout->constants.bytecode_header, bytes,
		    size);
	code->bytecodes = (struct bytes){ bytes, size };
}

static enum code_tier tier_of(const struct v8_layout *layout, u32 kind)
{
	if (kind == layout->release->regexp_kind)
		return TIER_REGEXP;
	return kind > layout->constants.baseline_kind  ? TIER_OPTIMISED :
	       kind == layout->constants.baseline_kind ? TIER_BASELINE :
							 TIER_OTHER;
}

static struct vm_object *read_code(struct vm_walk *walk, u64 start, struct vm_object *known)
{
	const struct v8_layout *layout = layout_of(walk);
	const struct v8_release *release = layout->release;
	struct vm_memory *memory = walk->vm->memory;
	u64 address = code_starting_at(walk, start),
	    data = field_of(walk, address, release->code_data);
	struct js_code code = { .start = start };
	bool is_maglev;
	u32 kind;

	if (!address)
		return NULL;
	kind = memory_int(memory, address - 1 + release->code_flags) & KIND_MASK;
	code.tier = tier_of(layout, kind);
	code.size = memory_int(memory, address - 1 + release->code_size);
	code.object.identity = identity_with(code.size, code.tier);
	if (code.tier == TIER_OPTIMISED) {
		code.shared = v8_item(walk, data, release->id_index + 1);
		if (release->wraps_shared)
			code.shared = field_of(walk, code.shared, WRAPPER_SHARED);
		if (!v8_read_function(walk, code.shared, &code.function))
			return NULL;
		code.object.identity = identity_with(code.object.identity + code.function.identity,
						     v8_item(walk, data, release->id_index));
	} else if (code.tier == TIER_BASELINE) {
		code.object.identity = identity_with(code.object.identity, data);
	}
	if (memory->has_failed || code.size > LARGEST_CODE)
		return NULL;
	if (known && known->identity == code.object.identity) {
		((struct js_code *)known)->shared = code.shared;
		return known;
	}
	if (code.tier >= TIER_BASELINE)
		code.positions =
			v8_copy_bytes(walk, field_of(walk, address, release->code_positions));
	if (code.tier == TIER_BASELINE)
		copy_bytecodes(walk, &code, data);
	if (code.tier == TIER_OPTIMISED && !read_inlined_calls(walk, &code, data))
		return NULL;
	is_maglev = kind == layout->constants.baseline_kind + MAGLEV_AFTER_BASELINE;
	if (code.tier == TIER_OPTIMISED)
		code.safepoints = v8_read_safepoints(walk, &code, is_maglev);
	if (is_maglev && release->major >= 13)
		v8_read_checkpoints(walk, &code, data);
	return memory->has_failed ? NULL : store_copy(&walk->vm->store, &code, sizeof(code));
}

static const struct object_reader code_reader = { OBJECT_CODE, read_code };

static bool is_known_empty(struct vm_walk *walk, u64 page)
{
	return map_get(&walk->vm->store.objects, object_key(walk, OBJECT_NO_CODE_IN_PAGE, page)) ==
	       walk->epochs->latest;
}

/* V8 keeps the addresses of pages that it gives back, and they read as zeroes. No code spans one. */
static bool read_used_page(struct vm_walk *walk, u64 page, u64 words[PAGE_BYTES / 8])
{
	return memory_read_now(walk->vm->memory, page, words, PAGE_BYTES) &&
	       (words[0] || memcmp(words, words + 1, PAGE_BYTES - sizeof(*words)) != 0);
}

/* The nearest start at or before pc; or 0. */
static u64 find_start(struct vm_walk *walk, u64 pc)
{
	u32 header = layout_of(walk)->release->code_header;
	u64 at = (pc & -(u64)CODE_ALIGNMENT) - header, words[PAGE_BYTES / 8];

	memory_refresh(walk->vm->memory);
	for (u64 page = at & -(u64)PAGE_BYTES;
	     pc - page < LARGEST_CODE && !is_known_empty(walk, page) &&
	     read_used_page(walk, page, words);
	     page -= PAGE_BYTES) {
		for (; at >= page; at -= CODE_ALIGNMENT) {
			if (is_reference(words[(at - page) / 8]) &&
			    code_starting_at(walk, at + header))
				return at + header;
		}
	}
	/* Such as WebAssembly, which lies outside the heap. */
	if (walk->moment.epoch == walk->epochs->latest)
		map_set(&walk->vm->store.objects,
			object_key(walk, OBJECT_NO_CODE_IN_PAGE, pc & -(u64)PAGE_BYTES),
			walk->epochs->latest);
	return 0;
}

static struct js_code *code_holding(struct vm_walk *walk, u64 start, u64 pc)
{
	struct js_code *code = start ? object_at(walk, &code_reader, start) : NULL;

	return code && pc - start < code->size ? code : NULL;
}

struct js_code *v8_code_around(struct vm_walk *walk, u64 pc)
{
	struct map *objects = &walk->vm->store.objects;
	u64 key = object_key(walk, OBJECT_CODE_OF_BLOCK, pc & -(u64)CODE_ALIGNMENT);
	struct js_code *code = code_holding(walk, map_get(objects, key), pc);

	if (likely(code) || walk->epochs->has_ended)
		return code;
	code = code_holding(walk, find_start(walk, pc), pc);
	if (code)
		map_set(objects, key, code->start);
	return code;
}
