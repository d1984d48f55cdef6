/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef HRSAMPLER_RUNTIMES_RUBY_H
#define HRSAMPLER_RUNTIMES_RUBY_H

#include <hrsampler/interpreter.h>

/* The layout in a description of CRuby. */
struct hrs_ruby_layout {
	__s32 vm_ractors, vm_main_ractor, vm_heap, heap_flags, heap_collecting_mask;
	__s32 ractor_threads;
	__s32 ractor_holder; /* the thread that has the lock */
	__s32 ractor_timer; /* the thread that times the lock's holder; 0 if none does */
	__s32 thread_node, thread_context, thread_name;
	__s32 thread_unblock; /* the function that would end its sleep, while it sleeps */
	__s32 thread_native, native_id; /* the first is 0 if the thread itself holds the id */
	__s32 context_stack, context_stack_words, context_frame;
	__s32 context_interrupts;
	__s32 frame_size, body_length, body_path, body_label;
	__s32 body_lines, body_nr_lines, body_positions, line_size;
	__s32 special_method, definition_id, singleton_mask;
	__s32 class_path, class_attached; /* 0 if they are among the class's variables */
	__s32 class_extension, extension_variables, table_count, table_entries;
	__s32 class_variables, vm_shapes; /* 0 unless shapes name those variables */
	__s32 shape_size, shape_name, shape_count, shape_parent;
	__s32 symbols_names, last_operator_id;
	__s32 string_length, string_pointer, string_embedded;
	__s32 string_embedded_length_mask; /* of the flags; 0 if string_length always holds */
	__s32 array_pointer, array_embedded;
	__u8 frame_pc, frame_code, frame_environment, code_body, body_instructions;
	__u8 method_definition, method_owner, definition_serial;
};

_Static_assert(sizeof(struct hrs_ruby_layout) <= HRS_MAX_LAYOUT_BYTES, "it must fit a description");

#endif
