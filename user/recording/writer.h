/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "recording/types.h"

/*
 * Writes a recording. Modules, frames, threads and stacks are numbered from 0 in the order in
 * which they are added. One thread drives a writer, but for the calls marked "any thread".
 */
struct writer;

/* Writes the magic and the header at once. The descriptor stays the caller's. */
struct writer *writer_create(int fd, const struct recording_header *header, struct error *err);

struct chunk_writer;

/* For a copy of a recording, which is otherwise made chunk by chunk. */
void writer_add_header(struct chunk_writer *chunks, const struct recording_header *header);

/* A sample with its stack, whose frames run from the root. sample->stack means nothing here. */
typedef void sample_handler(void *context, const struct sample *sample, const u32 *frames,
			    u32 depth);

struct catalog;

struct relay {
	struct catalog *catalog;
	sample_handler *handle;
	void *context;
};

/* A writer that writes nothing: it fills the catalog, and hands the samples on. */
struct writer *writer_create_relay(const struct relay *relay);
void writer_destroy(struct writer *writer);

/* These three add what they are given without looking for an equal one. */
u32 writer_add_module(struct writer *writer, const struct module *module);
/* The address lies inside the instruction: a return address has had 1 taken off. */
u32 writer_add_frame(struct writer *writer, u32 module, u64 address);
u32 writer_add_thread(struct writer *writer, const struct thread *thread);

/* Any thread. Outermost function first. Naming a frame again replaces its names. */
void writer_name_frame(struct writer *writer, u32 frame, const struct location *locations,
		       u32 count);
/* Any thread. How to get the names that a module lacks. */
void writer_hint_module(struct writer *writer, u32 module, const char *hint);
/* Any thread. Something that readers of the profile should know; info and report show it. */
void writer_add_note(struct writer *writer, const char *note);

/* Any thread. Nothing that is added from now on will refer to it, or to a module's frames. */
void writer_forget_module(struct writer *writer, u32 module);
void writer_forget_thread(struct writer *writer, u32 thread);

/* A thread's latest stack, against which its next one is stored. All zeroes at first. */
struct stack_trail {
	ARRAY(u32) frames;
	u32 stack;
};

/*
 * Frames run from the root: user, then kernel. An equal stack gets the same number for as long
 * as the writer remembers it, which its memory bounds. Updates the trail.
 */
u32 writer_intern_stack(struct writer *writer, struct stack_trail *trail, const u32 *frames,
			u32 depth);
/* The same for the stack that the trail holds, which is not empty. */
u32 writer_repeat_stack(struct writer *writer, const struct stack_trail *trail);

/* Samples may come in any order of time. For a relay, the stack must be the latest interned. */
void writer_add_sample(struct writer *writer, const struct sample *sample);

/* Whether enough is buffered that it should be flushed before the second is over. */
bool writer_is_full(const struct writer *writer);
/* Appends all that was added, then the account. */
int writer_flush(struct writer *writer, const struct account *account, struct error *err);
/* The last flush, which marks the recording as complete. */
int writer_finish(struct writer *writer, const struct account *account, struct error *err);
u64 writer_bytes_written(const struct writer *writer);
