/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <hrsampler/runtimes/python.h>

#include "base/arena.h"
#include "base/map.h"
#include "process/memory.h"
#include "runtimes/runtime.h"

/* What the tool needs beyond a description to follow awaits. All zeroes before 3.11. */
struct await_layout {
	u32 interpreter_modules, module_dict, type_name, type_base, set_mask, set_table;
	u32 generator_state, generator_frame;
	u32 frame_stack; /* the top of its stack: a pointer, or else a number of words */
	bool stack_is_pointer;
	s32 created, suspended, executing; /* those between the last two are suspended too */
	bool has_await_state; /* or else an await shows in the instruction after the yield */
	bool has_task_lists; /* or else the tasks are in a weak set */
	u32 thread_dict; /* has the running loop up to 3.12 */
	u32 thread_size; /* 3.13 has that loop just after a thread's public state */
	u32 published_modules, published_thread_size; /* in _Py_DebugOffsets; or 0 */
};

/* A runtime's details. */
struct python_details {
	struct await_layout awaits;
};

enum type_kind {
	TYPE_INVALID,
	TYPE_OTHER,
	TYPE_STR,
	TYPE_INT,
	TYPE_BYTES,
	TYPE_SET,
	TYPE_CODE,
	TYPE_CONTEXT,
	TYPE_COROUTINE, /* or an asynchronous generator: it stops only to await */
	TYPE_GENERATOR,
	TYPE_WRAPPER, /* of one of those two, which is its first member */
	TYPE_FUTURE,
	TYPE_GATHERING, /* a future that stands for other tasks */
	TYPE_TASK,
};

struct type {
	enum type_kind kind;
	u32 size; /* of the class that gave it its kind */
	char name[48];
};

/* The objects of a live interpreter. Any of them may be freed or changed while it is read. */
struct heap {
	struct target_memory *memory;
	const struct hrs_python_layout *layout;
	const struct await_layout *awaits;
	struct map types;
};

#define HEAD_BYTES 384

/* The start of an object, up to the end of its page at most. */
struct head {
	u64 address;
	u32 size;
	u8 bytes[HEAD_BYTES];
};

/* A class may be freed too, so this is called now and then. */
void heap_forget_types(struct heap *heap);
/* Never NULL. */
const struct type *heap_type(struct heap *heap, u64 address);
const struct type *heap_type_of(struct heap *heap, u64 object);

/* Fills in heads whose addresses are set, with one system call. An address of 0 is passed over. */
void heap_read_heads(struct heap *heap, struct head *heads, size_t count);
/* These two read more where the head does not reach. The word is 0 if that fails. */
u64 head_word(struct heap *heap, const struct head *head, u64 offset);
bool head_bytes(struct heap *heap, const struct head *head, u64 offset, void *to, u32 size);
const struct type *head_type(struct heap *heap, const struct head *head);
/* As UTF-8, and cut if it is long; NULL unless it is a string. */
const char *head_text(struct heap *heap, const struct head *head, struct arena *arena);

/* An object's own members begin here. */
static inline u32 heap_first_member(const struct heap *heap)
{
	return heap->layout->object_type + sizeof(u64);
}

/* These return 0 if there is none of that name, which must be ASCII. */
u64 heap_item(struct heap *heap, u64 dict, const char *name);
u64 heap_attribute(struct heap *heap, u64 object, const char *name);
