// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/vm/symbols.h"

#define HAS_LINE_TABLE 1
#define LONG_LINE_ENTRY 0xff
#define LARGEST_CLASS_TAIL 256

u32 packed_next(struct packed_stream *stream)
{
	u32 sum = 0;

	for (u32 shift = 0; shift <= 24; shift += 6) {
		u32 byte = memory_number(stream->memory, stream->at++, 1);

		sum += (byte - stream->excluded) << shift;
		if (byte < 192)
			break;
	}
	return sum;
}

static s32 packed_signed(struct packed_stream *stream)
{
	u32 value = packed_next(stream);

	return (s32)(value >> 1 ^ -(value & 1));
}

static const char *symbol_text(struct vm *vm, u64 symbol, char text[VM_NAME_BYTES])
{
	const struct hotspot_tables *tables = ((struct hotspot *)vm->state)->tables;
	u64 length = min_u64(memory_number(vm->memory, symbol + tables->symbol_length, 2),
			     VM_NAME_BYTES - 1);

	memory_read(vm->memory, symbol + tables->symbol_body, text, length);
	text[length] = '\0';
	/* Its UTF-8 has no zeroes. */
	vm->memory->has_failed |= !length || strlen(text) != length;
	return text;
}

const char *hotspot_pool_text(struct vm *vm, u64 pool, u32 index, char text[VM_NAME_BYTES])
{
	const struct hotspot_tables *tables = ((struct hotspot *)vm->state)->tables;

	return symbol_text(vm, memory_word(vm->memory, pool + tables->pool_header + 8ULL * index),
			   text);
}

/*
 * A class that is loaded again may get the same addresses. The end of its header has the serial number
 * that the flight recorder gives every class, above 16 bits of flags; the tables do not say where.
 */
static u64 class_identity(struct vm *vm, const struct hotspot_tables *tables, u64 holder)
{
	u64 end = min_u64(tables->class_size, tables->class_loader + LARGEST_CLASS_TAIL);
	u64 identity = holder;

	for (u64 at = tables->class_loader; at < end; at += sizeof(u64))
		identity = identity_with(identity, memory_word(vm->memory, holder + at) >> 16);
	return identity;
}

static void read_lines(struct vm *vm, struct method *method, u64 end)
{
	struct packed_stream stream = packed_stream_at(vm, method->bytecodes + method->code_size);
	ARRAY(struct line_start) lines = { 0 };
	u32 index = 0, line = 0, byte;

	while (stream.at < end && lines.count < UINT16_MAX &&
	       (byte = memory_number(vm->memory, stream.at++, 1))) {
		index += byte == LONG_LINE_ENTRY ? (u32)packed_signed(&stream) : byte >> 3;
		line += byte == LONG_LINE_ENTRY ? (u32)packed_signed(&stream) : byte & 7;
		array_push(&lines, (struct line_start){ index, line });
	}
	method->nr_lines = lines.count;
	method->lines = store_copy(&vm->store, lines.items, lines.count * sizeof(*lines.items));
	array_free(&lines);
}

/* A hidden class ends in its address, and a lambda's has a count before that. Both differ by the run. */
static void drop_numbers(char *name)
{
	char *lambda = strstr(name, "$$Lambda"), *address = strstr(name, "+0x");

	if (address)
		*address = '\0';
	if (address && lambda && lambda[strlen("$$Lambda")] == '$')
		lambda[strlen("$$Lambda")] = '\0';
}

static const struct vm_function *make_function(struct vm *vm, const struct method *method,
					       char *holder, const char *name, const char *source)
{
	const char *slash = strrchr(holder, '/');
	char *file = *source ? xasprintf("%.*s%s", slash ? (int)(slash + 1 - holder) : 0, holder,
					 source) :
			       xstrdup("<generated>");
	struct vm_function function = { .file = file, .is_native = !method->code_size };
	const struct vm_function *kept;
	char *whole;

	drop_numbers(holder);
	for (char *at = holder; (at = strchr(at, '/'));)
		*at = '.';
	function.name = whole = xasprintf("%s.%s", holder, name);
	for (u32 i = 0; i < method->nr_lines; i++)
		function.first_line =
			min_u64(function.first_line ?: UINT32_MAX, method->lines[i].line);
	/* It sleeps on a condition variable, which would pass for a lock. */
	if (function.is_native && text_after(whole, "java.lang.Thread.sleep"))
		function.wait = STATE_SLEEP;
	kept = store_function(&vm->store, function);
	free(whole);
	free(file);
	return kept;
}

static struct vm_object *read_method(struct vm_walk *walk, u64 address, struct vm_object *known)
{
	struct vm *vm = walk->vm;
	struct vm_memory *memory = vm->memory;
	const struct hotspot_tables *tables = ((struct hotspot *)vm->state)->tables;
	u64 constant = memory_word(memory, address + tables->method_const);
	u64 pool = memory_word(memory, constant + tables->const_pool);
	u64 holder = memory_word(memory, pool + tables->pool_holder), identity;
	u32 source_index = memory_number(memory, pool + tables->pool_source, 2);
	char name[VM_NAME_BYTES], holder_name[VM_NAME_BYTES], source[VM_NAME_BYTES] = "";
	struct method *method;

	/* A method that was redefined has a pool that its class has since replaced. */
	if (memory_word(memory, memory_word(memory, holder + tables->class_pool) +
					tables->pool_holder) != holder)
		return NULL;
	hotspot_pool_text(vm, pool, memory_number(memory, constant + tables->const_name, 2), name);
	symbol_text(vm, memory_word(memory, holder + tables->class_name), holder_name);
	identity = identity_with(class_identity(vm, tables, holder), constant);
	identity = identity_with(identity, hash_bytes(name, strlen(name)));
	identity = identity_with(identity, hash_bytes(holder_name, strlen(holder_name)));
	if (source_index)
		hotspot_pool_text(vm, pool, source_index, source);
	if (memory->has_failed)
		return NULL;
	if (known && known->identity == identity)
		return known;
	method = store_alloc(&vm->store, sizeof(*method));
	method->object.identity = identity;
	method->bytecodes = constant + tables->const_header;
	method->code_size = memory_number(memory, constant + tables->const_code_size, 2);
	if (memory_number(memory, constant + tables->const_flags, 1) & HAS_LINE_TABLE)
		read_lines(vm, method,
			   constant + 8 * memory_number(memory, constant + tables->const_words, 4));
	method->function = make_function(vm, method, holder_name, name, source);
	return &method->object;
}

const struct object_reader method_reader = { OBJECT_METHOD, read_method };

struct vm_location *method_location(struct vm *vm, const struct method *method, u32 index)
{
	u64 key = note_key(method->object.serial, index);
	struct vm_location *location = map_get_pointer(&vm->store.notes, key);
	struct line_start best = { 0, method->function->first_line };

	if (likely(location))
		return location;
	for (u32 i = 0; i < method->nr_lines; i++) {
		if (method->lines[i].index <= index && method->lines[i].index >= best.index)
			best = method->lines[i];
	}
	location = store_location(&vm->store, method->function, best.line);
	map_set_pointer(&vm->store.notes, key, location);
	return location;
}
