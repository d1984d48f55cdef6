/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <hrsampler/interpreter.h>

#include "runtimes/image.h"

/* A function as a sample defined it. */
struct code {
	char *name, *file;
	u8 *lines, *positions;
	u32 lines_size, positions_size;
	s32 first_line;
	u32 epoch; /* in which it was last defined */
	bool is_in_c;
	bool is_hidden; /* the language's own backtraces leave it out */
	u8 wait; /* enum state of a thread that blocks in it, or STATE_RUNNING if that says nothing */
};

struct runtime;

struct language {
	/* False if the file is no interpreter of this language. It may set the runtime's problem. */
	bool (*recognise)(const struct image *image, struct runtime *runtime);
	/* Turns the name as the interpreter keeps it into the one to show. The owner may be "". */
	void (*finish_code)(struct code *code, const char *owner, u32 flags);
	/* 0 when unknown. */
	u32 (*line_at)(const struct runtime *runtime, const struct code *code, u32 position);
};

extern const struct language python_language, ruby_language;

/* One build of an interpreter. Addresses are those that its file was linked for. */
struct runtime {
	const struct language *language;
	char *title; /* "Python 3.11.2" */
	const char *problem; /* why its frames cannot be read, as a clause; or NULL */
	struct hrs_description description;
	struct extents loop; /* the function of which each call runs some frames */
	bool loop_has_core; /* and leaves the instructions to the function that it calls */
	/* A fiber has no native root, and a thread's lies beyond its megabyte of interpreter stack. */
	bool has_far_roots;
	struct extents collector; /* functions of which one is on the stack during a collection */
	const char *calls; /* opcodes that call what may be native code */
	struct code_segments segments;
};
