/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/v8/layout.h"
#include "runtimes/vm/objects.h"
#include "runtimes/vm/text.h"

enum v8_object {
	OBJECT_BYTECODE,
	OBJECT_CODE,
	OBJECT_BUILTIN,
	/* These are no objects. */
	OBJECT_CODE_OF_BLOCK, /* the start of the code that was last seen there */
	OBJECT_NO_CODE_IN_PAGE, /* the epoch in which none was found */
	OBJECT_TYPE_OF_MAP, /* plus 1 */
	OBJECT_SCRIPT, /* by its id */
};

/* A process with V8 in it. Each of its isolates is a heap of its own. */
struct v8 {
	/* While an object is read: words of its frame that may lead to the function. */
	u64 closure, feedback[2];
	u64 closure_slot; /* where the first is on the live stack */
};

static inline struct v8_layout *layout_of(const struct vm_walk *walk)
{
	return walk->vm->build->layout;
}

/* A word is a reference to an object if it is odd, and otherwise has an integer in its upper half. */
static inline bool is_reference(u64 word)
{
	return (word & 7) == 1 && word >> 16 && !(word >> 56);
}

static inline s32 small_integer(u64 word)
{
	return (s32)(word >> 32);
}

static inline u64 field_of(struct vm_walk *walk, u64 object, u32 offset)
{
	return is_reference(object) ? memory_word(walk->vm->memory, object - 1 + offset) : 0;
}

#define NO_TYPE UINT32_MAX
#define ARRAY_HEADER 16
#define LARGEST_TABLE (4U << 20)

/* NO_TYPE for what is no object, which does not count as a failed read. */
u32 v8_type_of(struct vm_walk *walk, u64 object);
u32 v8_array_length(struct vm_walk *walk, u64 array);
/* A weak reference comes as a strong one. 0 if there is no such item. */
u64 v8_item(struct vm_walk *walk, u64 array, u32 index);

struct bytes {
	const u8 *items;
	u32 size;
};

/* A copy in the store of an array of bytes. It is empty for anything else. */
struct bytes v8_copy_bytes(struct vm_walk *walk, u64 array);

/*
 * Visits in order the pieces of the string in an object's field. False if that holds something else;
 * or if it cannot be read or the visitor says no, which count as failed reads.
 */
typedef bool piece_visitor(void *context, u64 address, u32 length, u32 width);
bool v8_visit_string(struct vm_walk *walk, u64 holder, u32 offset, piece_visitor *visit,
		     void *context);
/* "" where that is false. */
const char *v8_text(struct vm_walk *walk, u64 holder, u32 offset, char text[VM_NAME_BYTES]);

struct script {
	const char *file;
	u32 id, first_line, nr_lines;
	u32 *line_starts; /* but for the first */
	u64 met_ns; /* when it was first read */
	bool has_name;
};

struct js_function {
	const struct vm_function *function;
	const struct script *script;
	u64 identity;
};

/* By its SharedFunctionInfo. False for a built-in function, and for anything else. */
bool v8_read_function(struct vm_walk *walk, u64 shared, struct js_function *function);
/* A position counts characters from the start of the script. Below 0, it is the function's start. */
struct vm_location *v8_location(struct vm_walk *walk, const struct js_function *function,
				s32 position);

/* The SharedFunctionInfo of the frame's function if this is its bytecode now; otherwise 0. */
u64 v8_owner_of_bytecode(struct vm_walk *walk, u64 bytecode);

struct bytecode {
	struct vm_object object;
	struct js_function function;
	u64 shared;
	u32 size;
	struct bytes positions;
};

enum code_tier {
	TIER_OTHER, /* a copy of a built-in function, or a wrapper */
	TIER_REGEXP,
	TIER_BASELINE,
	TIER_OPTIMISED,
};

struct safepoints {
	const u8 *entries;
	u32 count;
	u8 entry_size, offset_width, number_width;
};

/* A call in optimised code. Once that has been deoptimised, the call returns to its exit instead. */
struct safepoint {
	u32 end, exit; /* offsets; the second is UINT32_MAX for none */
};

/* Generated code, by the address of its first instruction. */
struct js_code {
	struct vm_object object;
	enum code_tier tier;
	u64 start;
	u32 size;
	struct bytes positions; /* of baseline code: how much of it each bytecode has */
	/* Of baseline code. */
	struct bytes bytecodes;
	/* Of optimised code. */
	u64 shared;
	struct js_function function;
	u32 nr_calls;
	struct inlined_call {
		struct js_function function;
		u64 position; /* in its caller */
	} * calls;
	struct safepoints safepoints;
	/* For want of positions: where its checks and calls end, in order. */
	u32 nr_checkpoints;
	struct checkpoint {
		u32 offset;
		struct vm_locations locations;
	} * checkpoints;
};

/* A function that V8 or its embedder has implemented, by its closure. */
struct builtin {
	struct vm_object object;
	struct vm_location *location;
};

extern const struct object_reader bytecode_reader, builtin_reader;

/* Whether it is the closure of such a function, even of one without a name. */
bool v8_is_builtin(struct vm_walk *walk, u64 closure);
/* Or NULL. It may not be proven. */
struct js_code *v8_code_around(struct vm_walk *walk, u64 pc);

struct safepoints v8_read_safepoints(struct vm_walk *walk, const struct js_code *code,
				     bool is_maglev);
struct safepoint safepoint_at(const struct safepoints *table, u32 index);
/* Of the call that returns there, or 0. */
u32 safepoint_call_end(const struct safepoints *table, u32 return_offset);

void v8_read_checkpoints(struct vm_walk *walk, struct js_code *code, u64 data);
/* Those of the call that ends at an offset, or for a leaf of the next checkpoint; or none. */
struct vm_locations checkpoint_locations(const struct js_code *code, u32 offset, bool is_exact);

void bytecode_read_positions(struct vm_walk *walk, struct bytecode *bytecode, u64 address);
/* An offset below 0 stands for the function's start. */
struct vm_location *bytecode_location(struct vm_walk *walk, const struct bytecode *bytecode,
				      s32 offset);
/* The bytecode's offset for one in baseline code; -1 in the prologue, or if it is not known. */
s32 baseline_offset(struct vm_walk *walk, const struct js_code *code, u32 offset);
u32 baseline_prologue_size(const struct js_code *code);
struct vm_locations optimised_locations(struct vm_walk *walk, const struct js_code *code,
					u32 offset);

bool v8_owns(struct vm *vm, const struct frame *frame);
enum step v8_unwind(struct vm_walk *walk);
