// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/blobs.h"

#include "runtimes/vm/symbols.h"

#define FREE_SEGMENT 0xff
#define MAX_HOPS 65536
/* The smallest that a segment of the code cache can be. */
#define SEGMENT_SHIFT 6
#define LARGEST_BLOB (64U << 20)
#define LARGEST_FRAME_WORDS (1U << 17)
#define MAX_INLINED 128
#define MAX_STUBS 2048
#define MAX_CODELETS 1024

/* The runtime's list of its stubs, which the tables leave out. */
struct stub_description {
	u64 next, group, name, start, end;
};

/* Each byte of a heap's map says how many segments to go back towards the start of the block. */
static u64 find_start(struct vm *vm, u64 pc)
{
	const struct hotspot *jvm = vm->state;

	for (const struct code_heap *heap = jvm->heaps; heap < jvm->heaps + jvm->nr_heaps; heap++) {
		u64 segment = (pc - heap->memory.start) >> heap->shift;

		for (u32 i = 0; i < MAX_HOPS && extent_holds(heap->memory, pc); i++) {
			u64 back = memory_number(vm->memory, heap->map + segment, 1);
			u64 block = heap->memory.start + (segment << heap->shift);

			if (back == FREE_SEGMENT || back > segment || vm->memory->has_failed)
				break;
			if (!back)
				return memory_number(vm->memory, block + jvm->tables->block_used,
						     1) ?
					       block + jvm->tables->block_size :
					       0;
			segment -= back;
		}
	}
	return 0;
}

static enum blob_kind kind_named(const char *name)
{
	static const struct {
		const char *part;
		enum blob_kind kind;
	} kinds[] = {
		{ "native nmethod", BLOB_NATIVE_WRAPPER },
		{ "Interpreter", BLOB_INTERPRETER },
		{ "vtable chunks", BLOB_DISPATCH },
		{ "InlineCacheBuffer", BLOB_DISPATCH },
		{ "adapters", BLOB_ADAPTER },
		{ "SafepointBlob", BLOB_SAFEPOINT },
		{ "continuation", BLOB_CONTINUATION },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strstr(name, kinds[i].part))
			return kinds[i].kind;
	}
	return strcmp(name, "nmethod") ? BLOB_STUB : BLOB_COMPILED;
}

/* Up to 21 a blob keeps addresses where 25 keeps offsets. */
static u32 offset_at(struct vm *vm, u64 start, u64 field)
{
	const struct hotspot *jvm = vm->state;

	return jvm->version >= 25 ? (u32)memory_int(vm->memory, start + field) :
				    (u32)(memory_word(vm->memory, start + field) - start);
}

static void read_nmethod(struct vm *vm, struct blob *blob)
{
	const struct hotspot *jvm = vm->state;
	const struct hotspot_tables *tables = jvm->tables;
	struct vm_memory *memory = vm->memory;
	u64 start = blob->start, end;

	blob->method = memory_word(memory, start + tables->nmethod_method);
	blob->stubs = memory_int(memory, start + tables->nmethod_stubs);
	blob->original_pc = memory_int(memory, start + tables->nmethod_original_pc);
	blob->deopt_handlers[0] = offset_at(vm, start, tables->nmethod_deopt);
	blob->deopt_handlers[1] = offset_at(vm, start, tables->nmethod_handle_deopt);
	if (jvm->version >= 25) {
		u64 data = memory_word(memory, start + tables->nmethod_tables);

		blob->entry = blob->code + memory_number(memory, start + tables->nmethod_entry, 2);
		blob->pcs = data + memory_int(memory, start + tables->nmethod_pcs);
		end = blob->scopes = data + memory_int(memory, start + tables->nmethod_scopes);
		blob->metadata = memory_word(memory, start + tables->nmethod_metadata) +
				 memory_int(memory, start + tables->blob_relocation_size);
	} else {
		blob->entry = offset_at(vm, start, tables->nmethod_entry);
		blob->pcs = start + memory_int(memory, start + tables->nmethod_pcs);
		end = start + memory_int(memory, start + tables->nmethod_tables);
		blob->scopes = memory_word(memory, start + tables->nmethod_scopes);
		blob->metadata = start + memory_int(memory, start + tables->nmethod_metadata);
	}
	if (blob->kind == BLOB_COMPILED && end - blob->pcs < LARGEST_BLOB && tables->pc_size)
		blob->nr_pcs = (end - blob->pcs) / tables->pc_size;
	if (blob->kind != BLOB_COMPILED || blob->stubs <= blob->code || blob->stubs > blob->size)
		blob->stubs = blob->size;
	blob->object.identity =
		identity_with(blob->method, (u32)memory_int(memory, start + tables->nmethod_id));
}

static struct vm_object *read_blob(struct vm_walk *walk, u64 start, struct vm_object *known)
{
	struct vm *vm = walk->vm;
	const struct hotspot *jvm = vm->state;
	const struct hotspot_tables *tables = jvm->tables;
	struct vm_memory *memory = vm->memory;
	s32 words = memory_int(memory, start + tables->blob_frame_size);
	s32 complete = memory_int(memory, start + tables->blob_frame_complete);
	struct blob blob = { .start = start,
			     .size = memory_int(memory, start + tables->blob_size),
			     .frame_size =
				     words > 0 && (u32)words < LARGEST_FRAME_WORDS ? 8 * words : 0,
			     .code = offset_at(vm, start, tables->blob_code) };
	char name[128];

	memory_string(memory, memory_word(memory, start + tables->blob_name), name, sizeof(name));
	complete = jvm->version >= 25 ? (s16)complete : complete;
	blob.frame_complete = complete < 0 ? 0 : blob.code + complete;
	blob.kind = kind_named(name);
	if (blob_is_method(&blob))
		read_nmethod(vm, &blob);
	else
		blob.object.identity = hash_bytes(name, strlen(name));
	blob.object.identity = identity_with(blob.object.identity, blob.size);
	if (find_start(vm, start) != start || memory->has_failed || !*name ||
	    blob.size > LARGEST_BLOB || blob.code >= blob.size ||
	    (blob_is_method(&blob) && !blob.method))
		return NULL;
	if (known && known->identity == blob.object.identity)
		return known;
	if (!blob_is_method(&blob))
		blob.stub = store_built_in(&vm->store, name, false);
	return store_copy(&vm->store, &blob, sizeof(blob));
}

const struct object_reader blob_reader = { OBJECT_BLOB, read_blob };

/* Of the stubs that can run, only those for foreign functions are ever freed. */
static bool is_permanent(const struct blob *blob)
{
	return blob->stub && !strcasestr(blob->stub->function->name, "upcall") &&
	       !text_after(blob->stub->function->name, "nep_");
}

static struct blob *blob_holding(struct vm_walk *walk, u64 start, u64 pc)
{
	struct blob *blob = start ? object_at(walk, &blob_reader, start) : NULL;

	return blob && pc - start >= blob->code && pc - start < blob->size ? blob : NULL;
}

struct blob *blob_around(struct vm_walk *walk, u64 pc)
{
	struct vm *vm = walk->vm;
	u64 key = object_key(walk, OBJECT_BLOB_OF_SEGMENT, pc >> SEGMENT_SHIFT << SEGMENT_SHIFT);
	struct blob *blob = blob_holding(walk, map_get(&vm->store.objects, key), pc);

	if (unlikely(!blob)) {
		memory_refresh(vm->memory);
		blob = blob_holding(walk, find_start(vm, pc), pc);
		if (!blob)
			return NULL;
		map_set(&vm->store.objects, key, blob->start);
	}
	if (unlikely(blob->stub) && blob->object.seen_ns != UINT64_MAX &&
	    object_is_proven(walk, &blob->object) && is_permanent(blob))
		object_keep(&blob->object);
	return blob;
}

static struct vm_locations keep(struct vm *vm, struct vm_location **items, u32 count)
{
	return (struct vm_locations){ count,
				      store_copy(&vm->store, items, count * sizeof(*items)) };
}

struct vm_locations blob_method(struct vm_walk *walk, const struct blob *blob)
{
	const struct method *method = object_now_at(walk, &method_reader, blob->method);
	struct vm_location *location = method ? method_location(walk->vm, method, 0) : NULL;

	return keep(walk->vm, &location, method != NULL);
}

/* The first description at or after an offset in the code, or 0. */
static u64 find_description(struct vm *vm, const struct blob *blob, s32 offset)
{
	const struct hotspot_tables *tables = ((struct hotspot *)vm->state)->tables;
	u32 low = 0, high = blob->nr_pcs;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (memory_int(vm->memory,
			       blob->pcs + middle * tables->pc_size + tables->pc_offset) < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < blob->nr_pcs ? blob->pcs + low * tables->pc_size : 0;
}

struct vm_locations blob_scopes(struct vm_walk *walk, const struct blob *blob, u32 offset,
				bool *is_safepoint)
{
	struct vm *vm = walk->vm;
	const struct hotspot_tables *tables = ((struct hotspot *)vm->state)->tables;
	u64 description = find_description(vm, blob, (s32)(offset - blob->code)), address = 0;
	u32 scope = description ? memory_int(vm->memory, description + tables->pc_scope) : 0;
	struct vm_location *items[MAX_INLINED];
	u32 count = 0;

	*is_safepoint = scope && (u32)memory_int(vm->memory, description + tables->pc_offset) ==
					 offset - blob->code;
	if (!scope)
		return blob_method(walk, blob);
	/* A scope is its caller's place, its method's number from 1, and its bytecode's index plus 1. */
	while (scope && count < MAX_INLINED) {
		struct packed_stream stream = packed_stream_at(vm, blob->scopes + scope);
		const struct method *method;
		u32 index;

		scope = packed_next(&stream);
		address = memory_word(vm->memory, blob->metadata + 8ULL * packed_next(&stream) - 8);
		index = packed_next(&stream);
		method = vm->memory->has_failed ? NULL :
						  object_now_at(walk, &method_reader, address);
		if (!method)
			return (struct vm_locations){ 0 };
		items[count++] = method_location(vm, method, index ? index - 1 : 0);
	}
	return keep(vm, items, !scope && address == blob->method ? count : 0);
}

struct vm_locations blob_stub(struct vm_walk *walk, const struct blob *blob, u64 pc)
{
	struct vm *vm = walk->vm;
	const struct hotspot_layout *layout = vm->build->layout;
	struct vm_location *location = blob->stub;
	struct stub_description stub = { 0 };
	char name[128];

	if (layout->stub_list && (text_after(location->function->name, "StubRoutines") ||
				  strstr(location->function->name, "stubs")))
		stub.next = memory_word(vm->memory, layout->stub_list + vm->load_bias);
	for (u32 i = 0; i < MAX_STUBS && stub.next; i++) {
		memory_read(vm->memory, stub.next, &stub, sizeof(stub));
		if (stub.start <= pc && pc < stub.end && stub.end <= blob->start + blob->size &&
		    *memory_string(vm->memory, stub.name, name, sizeof(name))) {
			location = store_built_in(&vm->store, name, true);
			break;
		}
	}
	return keep(vm, &location, 1);
}

static void read_codelets(struct vm *vm)
{
	struct hotspot *jvm = vm->state;
	const struct hotspot_tables *tables = jvm->tables;
	struct vm_memory *memory = vm->memory;
	u64 queue, at, end;
	char name[64];

	memory_refresh(memory);
	queue = memory_word(memory, tables->interpreter + vm->load_bias);
	at = memory_word(memory, queue + tables->queue_buffer);
	end = at + memory_int(memory, queue + tables->queue_end);
	while (at < end && jvm->codelets.count < MAX_CODELETS && !memory->has_failed) {
		enum codelet_kind kind = CODELET_BODY;

		memory_string(memory, memory_word(memory, at + tables->codelet_name), name,
			      sizeof(name));
		/* An exception that a method does not catch is one more way out of it. */
		if (text_after(name, "method entry"))
			kind = CODELET_ENTRY;
		else if ((strstr(name, "return") && !strstr(name, "entry points")) ||
			 text_after(name, "throw exception") ||
			 text_after(name, "exception handling"))
			kind = CODELET_EXIT;
		at += (u32)memory_int(memory, at + tables->codelet_size);
		array_push(&jvm->codelets, (struct codelet){ at, kind });
	}
	if (memory->has_failed)
		jvm->codelets.count = 0;
}

enum codelet_kind interpreter_codelet(struct vm *vm, u64 pc)
{
	struct hotspot *jvm = vm->state;

	if (!jvm->codelets.count)
		read_codelets(vm);
	array_for_each(codelet, &jvm->codelets) {
		if (pc < codelet->end)
			return codelet->kind;
	}
	return CODELET_ENTRY;
}
