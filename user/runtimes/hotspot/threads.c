// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A thread's name is a String in the collected heap, which may be moving. So the ways in which
 * references and arrays can be laid out are tried in turn, and a name counts only if it begins as the
 * kernel's does.
 */
#include "process/thread_stat.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/vm/text.h"

#define MAX_FIELDS 128
#define MAX_THREADS (1 << 20)
#define FIELD_SLOTS 6
/* Each of these flags of a field adds a number to its entry. */
#define FLAGS_WITH_A_NUMBER 0x15
/* Generational ZGC keeps one of these bits set in a reference, and the address above it. */
#define COLOUR_BITS 0xf000

/* The offset of a field in the objects of a class, or 0. */
static u32 find_field(struct vm *vm, u64 class_variable, const char *wanted)
{
	const struct hotspot *jvm = vm->state;
	struct vm_memory *memory = vm->memory;
	u64 class = memory_word(memory, class_variable + vm->load_bias);
	u64 pool = memory_word(memory, class + jvm->tables->class_pool);
	u64 array = memory_word(memory, class + jvm->tables->class_fields);
	struct packed_stream stream = packed_stream_at(vm, array + sizeof(u32));
	u32 count = memory_int(memory, array) / FIELD_SLOTS;
	char name[VM_NAME_BYTES];

	if (jvm->version >= 21) {
		count = packed_next(&stream);
		packed_next(&stream);
	}
	for (u32 i = 0; i < count && i < MAX_FIELDS && !memory->has_failed; i++) {
		u32 index, offset;

		if (jvm->version >= 21) {
			index = packed_next(&stream);
			packed_next(&stream);
			offset = packed_next(&stream);
			packed_next(&stream);
			for (u32 left = packed_next(&stream) & FLAGS_WITH_A_NUMBER; left;
			     left &= left - 1)
				packed_next(&stream);
		} else {
			index = memory_number(memory, stream.at + 2, 2);
			offset = memory_number(memory, stream.at + 8, 4) >> 2;
			stream.at += FIELD_SLOTS * sizeof(u16);
		}
		if (!strcmp(hotspot_pool_text(vm, pool, index, name), wanted))
			return offset;
	}
	return 0;
}

static u32 id_of(struct vm *vm, u64 thread)
{
	const struct hotspot_tables *tables = ((struct hotspot *)vm->state)->tables;

	return memory_int(vm->memory, memory_word(vm->memory, thread + tables->thread_os) +
					      tables->os_thread_id);
}

/* New threads are at the end of the list. Those that are passed on the way are noted. */
static u64 find_thread(struct vm *vm, u32 id)
{
	struct hotspot *jvm = vm->state;
	struct vm_memory *memory = vm->memory;
	u64 thread = map_get(&jvm->java_threads, id), list, items;
	u32 count;

	if (thread && id_of(vm, thread) == id)
		return thread;
	list = memory_word(memory, jvm->tables->thread_list + vm->load_bias);
	items = memory_word(memory, list + jvm->tables->threads_items);
	count = min_u64((u32)memory_int(memory, list + jvm->tables->threads_length), MAX_THREADS);
	if (jvm->java_threads.count > 2 * (size_t)count)
		map_free(&jvm->java_threads);
	while (count-- && (thread = memory_word(memory, items + 8ULL * count))) {
		u32 found = id_of(vm, thread);

		map_set(&jvm->java_threads, found, thread);
		if (found == id)
			return thread;
	}
	return 0;
}

static u64 reference_at(struct vm *vm, u64 address, bool is_narrow)
{
	const struct hotspot_tables *tables = ((struct hotspot *)vm->state)->tables;
	u64 value = memory_number(vm->memory, address, is_narrow ? 4 : 8);

	if (is_narrow)
		return memory_word(vm->memory, tables->oop_base + vm->load_bias) +
		       (value << (memory_int(vm->memory, tables->oop_shift + vm->load_bias) & 15));
	return value >> 47 && value & COLOUR_BITS ?
		       value >> (__builtin_ctzll(value & COLOUR_BITS) + 1) :
		       value;
}

static bool read_name(struct vm *vm, u64 object, bool is_narrow, const char *comm,
		      char name[VM_NAME_BYTES])
{
	/* Where an array's length and its bytes are: usually, with compact headers, and with wide ones. */
	static const u8 arrays[][2] = { { 12, 16 }, { 8, 12 }, { 16, 24 }, { 16, 20 } };
	const struct hotspot *jvm = vm->state;
	u64 string = reference_at(vm, object + jvm->fields.thread_name, is_narrow);
	u64 array = reference_at(vm, string + jvm->fields.string_value, is_narrow);
	u32 width = memory_number(vm->memory, string + jvm->fields.string_coder, 1) ? 2 : 1;

	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		u32 size = memory_int(vm->memory, array + arrays[i][0]);
		struct wide_text text = { 0 };

		if (size <= UINT16_MAX &&
		    wide_text_read(&text, vm->memory, array + arrays[i][1], size / width, width) &&
		    !strncmp(wide_text_to_utf8(&text, name), comm, strlen(comm)))
			return true;
	}
	return false;
}

bool hotspot_name_thread(struct vm *vm, u32 tid, const char *comm, char name[VM_NAME_BYTES])
{
	struct hotspot *jvm = vm->state;
	const struct hotspot_tables *tables = jvm->tables;
	u64 thread, object;

	memory_refresh(vm->memory);
	if (!jvm->fields.thread_name || !jvm->fields.string_value || !jvm->fields.string_coder) {
		jvm->fields.thread_name = find_field(vm, tables->thread_class, "name");
		jvm->fields.string_value = find_field(vm, tables->string_class, "value");
		jvm->fields.string_coder = find_field(vm, tables->string_class, "coder");
	}
	thread = vm->memory->has_failed ? 0 : find_thread(vm, thread_inner_id(tid));
	if (!thread)
		return false;
	object = reference_at(vm, memory_word(vm->memory, thread + tables->thread_object), false);
	return read_name(vm, object, true, comm, name) || read_name(vm, object, false, comm, name);
}
