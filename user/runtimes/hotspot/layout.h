/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/vm/vm.h"

/*
 * What is needed of the tables in which libjvm describes itself: our name, and the table's type and
 * field. A field gives its offset, a static one its address, and "" the size of the type. Those that
 * have moved between releases come more than once.
 */
#define HOTSPOT_ENTRIES(X, ALSO)                                                                 \
	X(version, "Abstract_VM_Version", "_vm_major_version")                                   \
	X(code_heaps, "CodeCache", "_heaps")                                                     \
	X(code_low, "CodeCache", "_low_bound")                                                   \
	X(code_high, "CodeCache", "_high_bound")                                                 \
	X(call_stub_return, "StubRoutines", "_call_stub_return_address")                         \
	X(interpreter, "AbstractInterpreter", "_code")                                           \
	X(collected_heap, "Universe", "_collectedHeap")                                          \
	X(heap_collections, "CollectedHeap", "_total_collections")                               \
	X(list_length, "GrowableArrayBase", "_len")                                              \
	X(list_items, "GrowableArray<int>", "_data")                                             \
	X(heap_memory, "CodeHeap", "_memory")                                                    \
	X(heap_map, "CodeHeap", "_segmap")                                                       \
	X(heap_shift, "CodeHeap", "_log2_segment_size")                                          \
	X(space_low, "VirtualSpace", "_low_boundary")                                            \
	X(space_high, "VirtualSpace", "_high_boundary")                                          \
	X(block_size, "HeapBlock", "")                                                           \
	X(block_used, "HeapBlock::Header", "_used")                                              \
	X(blob_name, "CodeBlob", "_name")                                                        \
	X(blob_size, "CodeBlob", "_size")                                                        \
	X(blob_frame_complete, "CodeBlob", "_frame_complete_offset")                             \
	X(blob_frame_size, "CodeBlob", "_frame_size")                                            \
	X(blob_code, "CodeBlob", "_code_begin")                                                  \
	ALSO(blob_code, "CodeBlob", "_code_offset")                                              \
	X(nmethod_method, "nmethod", "_method")                                                  \
	ALSO(nmethod_method, "CompiledMethod", "_method")                                        \
	X(nmethod_id, "nmethod", "_compile_id")                                                  \
	X(nmethod_stubs, "nmethod", "_stub_offset")                                              \
	X(nmethod_original_pc, "nmethod", "_orig_pc_offset")                                     \
	X(nmethod_entry, "nmethod", "_verified_entry_point")                                     \
	ALSO(nmethod_entry, "nmethod", "_verified_entry_offset")                                 \
	X(nmethod_deopt, "CompiledMethod", "_deopt_handler_begin")                               \
	ALSO(nmethod_deopt, "nmethod", "_deopt_handler_offset")                                  \
	X(nmethod_handle_deopt, "CompiledMethod", "_deopt_mh_handler_begin")                     \
	ALSO(nmethod_handle_deopt, "nmethod", "_deopt_mh_handler_offset")                        \
	X(nmethod_pcs, "nmethod", "_scopes_pcs_offset")                                          \
	X(nmethod_scopes, "CompiledMethod", "_scopes_data_begin")                                \
	ALSO(nmethod_scopes, "nmethod", "_scopes_data_offset")                                   \
	X(nmethod_tables, "nmethod", "_dependencies_offset")                                     \
	ALSO(nmethod_tables, "nmethod", "_immutable_data")                                       \
	X(nmethod_metadata, "nmethod", "_metadata_offset")                                       \
	ALSO(nmethod_metadata, "CodeBlob", "_mutable_data")                                      \
	X(pc_size, "PcDesc", "")                                                                 \
	X(pc_offset, "PcDesc", "_pc_offset")                                                     \
	X(pc_scope, "PcDesc", "_scope_decode_offset")                                            \
	X(queue_buffer, "StubQueue", "_stub_buffer")                                             \
	X(queue_end, "StubQueue", "_queue_end")                                                  \
	X(codelet_size, "InterpreterCodelet", "_size")                                           \
	X(codelet_name, "InterpreterCodelet", "_description")                                    \
	X(method_const, "Method", "_constMethod")                                                \
	X(const_header, "ConstMethod", "")                                                       \
	X(const_pool, "ConstMethod", "_constants")                                               \
	X(const_words, "ConstMethod", "_constMethod_size")                                       \
	X(const_flags, "ConstMethod", "_flags")                                                  \
	ALSO(const_flags, "ConstMethod", "_flags._flags")                                        \
	X(const_code_size, "ConstMethod", "_code_size")                                          \
	X(const_name, "ConstMethod", "_name_index")                                              \
	X(pool_header, "ConstantPool", "")                                                       \
	X(pool_holder, "ConstantPool", "_pool_holder")                                           \
	X(pool_source, "ConstantPool", "_source_file_name_index")                                \
	X(class_size, "Klass", "")                                                               \
	X(class_name, "Klass", "_name")                                                          \
	X(class_loader, "Klass", "_class_loader_data")                                           \
	X(class_pool, "InstanceKlass", "_constants")                                             \
	X(class_fields, "InstanceKlass", "_fields")                                              \
	ALSO(class_fields, "InstanceKlass", "_fieldinfo_stream")                                 \
	X(symbol_length, "Symbol", "_length")                                                    \
	X(symbol_body, "Symbol", "_body")                                                        \
	/* These are optional. */                                                                \
	X(blob_relocation_size, "CodeBlob", "_relocation_size")                                  \
	X(thread_list, "ThreadsSMRSupport", "_java_thread_list")                                 \
	X(threads_length, "ThreadsList", "_length")                                              \
	X(threads_items, "ThreadsList", "_threads")                                              \
	X(thread_object, "JavaThread", "_threadObj")                                             \
	X(thread_os, "JavaThread", "_osthread")                                                  \
	ALSO(thread_os, "Thread", "_osthread")                                                   \
	X(os_thread_id, "OSThread", "_thread_id")                                                \
	X(oop_base, "CompressedOops", "_narrow_oop._base")                                       \
	ALSO(oop_base, "CompressedOops", "_base")                                                \
	X(oop_shift, "CompressedOops", "_narrow_oop._shift")                                     \
	ALSO(oop_shift, "CompressedOops", "_shift")                                              \
	X(thread_class, "vmClasses", "_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]") \
	X(string_class, "vmClasses", "_klasses[static_cast<int>(vmClassID::String_klass_knum)]")

#define HOTSPOT_MEMBER(name, type, field) u64 name;
#define HOTSPOT_NOTHING(name, type, field)
struct hotspot_tables {
	HOTSPOT_ENTRIES(HOTSPOT_MEMBER, HOTSPOT_NOTHING)
};

/* Where a table is exported, and its columns. */
struct table_symbols {
	u64 rows, stride, type, field, is_static, offset, address;
};

/* Addresses are those that libjvm was linked for. */
struct hotspot_layout {
	struct table_symbols fields, types;
	/* From its symbol table; 0 if it is stripped. */
	u64 unloadings, sweeps, stub_list;

	bool is_read;
	u32 version;
	struct hotspot_tables tables;
};

bool hotspot_recognise(const struct image *image, struct binary *binary, struct vm_build *build);
/* False if the process is not ready. Otherwise the layout is read, or the build has a problem. */
bool hotspot_read_layout(struct vm *vm);
