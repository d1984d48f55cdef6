/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef HRSAMPLER_RUNTIMES_PHP_H
#define HRSAMPLER_RUNTIMES_PHP_H

#include <hrsampler/interpreter.h>

/* The layout in a description of PHP. In place of a table of names it has the collector's flag. */
struct hrs_php_layout {
	__s32 globals_frame;
	__s32 entry_mask; /* of a frame's flags: a call of the loop began with it */
	__s32 instruction_size;
	__s32 generator_frame, generator_delegate, generator_placeholder;
	__u8 frame_instruction, frame_function, frame_object, frame_flags, frame_previous;
	__u8 function_name, function_class, function_file, function_first_line;
	__u8 function_instructions, function_length;
	__u8 instruction_line, class_name;
	__u8 string_hash, string_length, string_text;
};

_Static_assert(sizeof(struct hrs_php_layout) <= HRS_MAX_LAYOUT_BYTES, "it must fit a description");

#endif
