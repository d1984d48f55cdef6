/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/hotspot/layout.h"
#include "runtimes/vm/objects.h"

#define MAX_CODE_HEAPS 4

enum hotspot_object {
	OBJECT_METHOD,
	OBJECT_BLOB,
	OBJECT_BLOB_OF_SEGMENT, /* no object, but the address of the blob last seen there */
};

/* The parts of the interpreter in which the frame at bp may not be the running method's. */
enum codelet_kind {
	CODELET_BODY,
	CODELET_ENTRY,
	CODELET_EXIT,
};

/* A JVM. */
struct hotspot {
	const struct hotspot_tables *tables; /* NULL until it is ready */
	u32 version;
	u64 next_try_ns;
	s8 keeps_frame_pointers; /* 1 or -1; 0 until it is asked */

	struct extent code_cache, interpreter;
	u64 call_stub_return;
	u32 nr_heaps;
	struct code_heap {
		struct extent memory;
		u64 map;
		u32 shift;
	} heaps[MAX_CODE_HEAPS];
	ARRAY(struct codelet {
		u64 end;
		enum codelet_kind kind;
	})
	codelets;

	struct map java_threads; /* by the id that the process has for them */
	struct {
		u32 thread_name, string_value, string_coder;
	} fields;
};

/* HotSpot's own packing of numbers. */
struct packed_stream {
	struct vm_memory *memory;
	u64 at;
	u32 excluded; /* the lowest bytes, which it does not use */
};

static inline struct packed_stream packed_stream_at(const struct vm *vm, u64 address)
{
	return (struct packed_stream){ vm->memory, address,
				       ((const struct hotspot *)vm->state)->version >= 21 };
}

u32 packed_next(struct packed_stream *stream);

/* The Symbol in a slot of a constant pool. */
const char *hotspot_pool_text(struct vm *vm, u64 pool, u32 index, char text[VM_NAME_BYTES]);

struct method {
	struct vm_object object;
	const struct vm_function *function;
	u64 bytecodes;
	u32 code_size, nr_lines;
	struct line_start {
		u16 index, line;
	} * lines;
};

extern const struct object_reader method_reader;

struct vm_location *method_location(struct vm *vm, const struct method *method, u32 index);

bool hotspot_name_thread(struct vm *vm, u32 tid, const char *comm, char name[VM_NAME_BYTES]);
enum step hotspot_unwind(struct vm_walk *walk);
