/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef HRSAMPLER_RUNTIMES_PYTHON_H
#define HRSAMPLER_RUNTIMES_PYTHON_H

#include <hrsampler/interpreter.h>

/* The layout in a description of CPython. */
struct hrs_python_layout {
	__s32 runtime_interpreters;
	__s32 runtime_gil; /* 0 if each interpreter points at its own */
	__s32 runtime_collecting; /* 0 if each interpreter has its own collector */
	__s32 runtime_thread_key; /* of the thread-specific value that points at a thread's state */
	/* Where libc keeps the first such value, from the thread pointer; without a key, the value itself. */
	__s32 libc_specific;
	__s32 interpreter_next, interpreter_threads, interpreter_collecting, interpreter_gil;
	__s32 thread_next, thread_interpreter, thread_id, thread_frame;
	__s32 thread_has_cframe, cframe_frame; /* or else it points at its frame directly */
	__s32 thread_base_frame; /* which ends the chain and stands for nothing; or 0 */
	__s32 thread_awaits_gil; /* or 0 */
	__s32 frame_locals;
	__s32 code_size; /* as its type gives it */
	__s32 code_instructions; /* up to 3.10, the bytes object that holds them */
	__s32 code_copies; /* the table of each thread's own instructions; or 0 */
	__s32 type_size, type_keys;
	__s32 type_dict_offset; /* 0 if object_dict holds for every type */
	__s32 object_dict, object_values; /* the second is 0 if values follow the object */
	__s32 values_items, dict_keys, dict_values;
	__s32 keys_size; /* 0 if they tell the size of their index, and their kind */
	__s32 keys_log2_index_bytes, keys_kind, keys_count, keys_indices;
	__s32 bytes_data, str_ascii_data;
	__u8 frame_previous, frame_code, frame_instruction;
	/*
	 * Up to 3.10 a frame has the number of its instruction, in units of so many bytes, and a call
	 * of the loop to itself. From then on the unit is 0, and any index is into code_copies.
	 */
	__u8 frame_index, index_unit;
	__u8 frame_is_entry; /* or 0 */
	__u8 frame_owner, first_marker_owner; /* 0 unless a frame without code marks each entry */
	__u8 code_name, code_file, code_lines, code_first_line;
	__u8 gil_holder, gil_locked, is_free_threaded;
	__u8 object_type, bytes_size, str_length, str_state, str_width_shift, str_data;
	__u8 reserved[3];
	/* A thread's name is this attribute of the first argument of this outermost function. */
	char thread_attribute[8], thread_root[24];
};

_Static_assert(sizeof(struct hrs_python_layout) <= HRS_MAX_LAYOUT_BYTES,
	       "it must fit a description");

#endif
