/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef HRSAMPLER_RUNTIMES_PYTHON_H
#define HRSAMPLER_RUNTIMES_PYTHON_H

#include <hrsampler/interpreter.h>

/* The layout in a description of CPython. */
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

_Static_assert(sizeof(struct hrs_python_layout) <= HRS_MAX_LAYOUT_BYTES,
	       "it must fit a description");

#endif
