/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * How the tool describes an interpreter to the module, and what samples then carry. Like unwind
 * tables, all of it may change in any release: a description in another format is refused with
 * EPROTO, and without a description no sample has the section. See docs/interpreters.md.
 */
#ifndef HRSAMPLER_INTERPRETER_H
#define HRSAMPLER_INTERPRETER_H

#include <hrsampler/device.h>

#define HRS_INTERPRETER_FORMAT 2

/*
 * A field named OBJECT_MEMBER is that member's offset in bytes. Those that every frame needs are
 * one byte wide, so that one range check of an object covers them all.
 */
struct hrs_python_layout {
	__s32 runtime_interpreters;
	__s32 runtime_gil_holder; /* 0 if each interpreter has its own */
	__s32 runtime_thread_key; /* of the thread-specific value that points at a thread's state */
	__s32 libc_specific; /* where libc keeps the first such value, from the thread pointer */
	__s32 interpreter_next, interpreter_threads, interpreter_collecting, interpreter_gil_holder;
	__s32 thread_next, thread_interpreter, thread_id, thread_frame;
	__s32 thread_has_cframe, cframe_frame; /* or else it points at its frame directly */
	__s32 frame_locals, code_instructions, type_size, type_keys;
	__s32 object_dict, object_values; /* the second is 0 if values follow the object */
	__s32 values_items, dict_keys, dict_values;
	__s32 keys_log2_index_bytes, keys_kind, keys_count, keys_indices;
	__s32 bytes_data, str_ascii_data;
	__u8 frame_previous, frame_code, frame_instruction;
	__u8 frame_is_entry; /* 0 if a frame without code marks each entry to the loop */
	__u8 frame_owner, first_marker_owner;
	__u8 code_name, code_file, code_lines, code_first_line;
	__u8 object_type, bytes_size, str_length, str_state, str_data;
	__u8 reserved;
	/* A thread's name is this attribute of the first argument of this outermost function. */
	char thread_attribute[8], thread_root[24];
};

struct hrs_ruby_layout {
	__s32 vm_ractors, vm_heap, heap_flags, heap_collecting_mask;
	__s32 ractor_node, ractor_threads, ractor_running;
	__s32 ractor_timer; /* the thread that times the lock's holder; 0 if none does */
	__s32 thread_node, thread_context, thread_name;
	__s32 thread_native, native_id; /* the first is 0 if the thread itself holds the id */
	__s32 context_stack, context_stack_words, context_frame;
	__s32 frame_size, body_length, body_path, body_label;
	__s32 body_lines, body_nr_lines, body_positions, line_size;
	__s32 special_method, definition_id, singleton_mask;
	__s32 class_path, class_attached; /* 0 if they are among the class's variables */
	__s32 class_extension, extension_variables, table_count, table_entries;
	__s32 symbols_names, last_operator_id;
	__s32 string_length, string_pointer, string_embedded;
	__s32 string_embedded_length_mask; /* of the flags; 0 if string_length always holds */
	__s32 array_pointer, array_embedded;
	__u8 frame_pc, frame_code, frame_environment, code_body, body_instructions;
	__u8 method_definition, method_owner, definition_serial;
};

enum hrs_chain_kind {
	HRS_CHAIN_PYTHON = 1,
	HRS_CHAIN_RUBY,
};

/* Holds for one address space until it ends, and meanwhile for its forks that have none yet. */
struct hrs_description {
	__u32 size;
	__u32 format;
	__u32 kind;
	__u32 tid;
	/* The target must have a file of this size mapped so, or it has moved on by an exec. */
	__u64 address, offset, file_size;
	__u64 root; /* the address of _PyRuntime, or of ruby_current_vm_ptr */
	__u64 symbols; /* of ruby_global_symbols, or 0 */
	__u64 cookie[2]; /* comes back in each sample */
	union {
		struct hrs_python_layout python;
		struct hrs_ruby_layout ruby;
	};
};

enum hrs_chain_outcome {
	HRS_CHAIN_WHOLE,
	HRS_CHAIN_CUT, /* unreadable, looped, too deep or out of room: the inner frames are there */
	HRS_CHAIN_NO_THREAD, /* the interpreter does not know this thread */
	HRS_CHAIN_NOT_RUNNING, /* it is starting or exiting */
};

#define HRS_CHAIN_COLLECTING (1U << 0) /* garbage, and this thread has the lock */
#define HRS_CHAIN_INHERITED (1U << 1) /* the description was an ancestor's */
#define HRS_CHAIN_AWAITS_LOCK (1U << 2) /* set only where the layout has ractor_timer */
#define HRS_CHAIN_NAMED (1U << 3) /* struct hrs_bytes with the thread's name follows the frames */
#define HRS_CHAIN_DEFINES (1U << 4) /* some frame has HRS_FRAME_DEFINES */

/* Comes right after the user frames. Its frames follow it, leaf first. */
struct hrs_chain_section {
	struct hrs_section section;
	__u64 cookie[2];
	__u16 nr_written;
	__u16 nr_frames; /* fewer, if the chain turned out to be a loop */
	__u8 outcome;
	__u8 flags;
	__u8 opcode; /* on which Python's leaf stands */
	__u8 reserved;
};

#define HRS_FRAME_ENTRY (1U << 0) /* the outermost of those that one call of the loop runs */
#define HRS_FRAME_DEFINES (1U << 1) /* struct hrs_code follows */

struct hrs_chain_frame {
	__u64 code; /* a keyed hash of what the code says of itself, never its address alone */
	__s32 position; /* in bytes of its instructions; below 0 before the first */
	__u32 flags;
};

/*
 * Each CPU defines a code before or with its first use in each such span of time. So a reader
 * needs no access to the target, and may forget what was defined two spans ago.
 */
#define HRS_CODE_EPOCH_SHIFT 34

enum hrs_code_part {
	HRS_CODE_NAME,
	HRS_CODE_FILE,
	HRS_CODE_OWNER, /* a Ruby method's class */
	HRS_CODE_LINES,
	HRS_CODE_POSITIONS, /* Ruby's index into the lines */
	HRS_CODE_PARTS,
};

#define HRS_CODE_SINGLETON (1U << 0) /* a method of the owner itself */
#define HRS_CODE_IN_C (1U << 1)

/* Followed by struct hrs_bytes for each part. */
struct hrs_code {
	__s32 first_line;
	__u32 flags;
};

struct hrs_bytes {
	__u32 size; /* without the zeroes that fill it up to a multiple of 8 */
	__u32 width; /* of a character: 1, 2 or 4 for code points, and 0 for plain bytes */
	__u8 bytes[];
};

/* Longer ones are cut. */
#define HRS_MAX_TEXT_BYTES 512
#define HRS_MAX_LINE_BYTES (24U << 10)
#define HRS_MAX_CHAIN_BYTES (184U << 10)

#endif
