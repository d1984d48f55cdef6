/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "naming/symbol_source.h"

/* Names the frames of its sources, in batches and on time that nothing else wants; see naming.h. */
struct naming_thread;

struct naming_thread *naming_thread_create(struct sink *sink, const struct naming_options *options);
void naming_thread_finish(struct naming_thread *naming);
void naming_thread_destroy(struct naming_thread *naming);

void naming_thread_add_source(struct naming_thread *naming, struct symbol_source *source);
void naming_thread_add_frame(struct naming_thread *naming, struct symbol_source *source,
			     struct frame_job job);
void naming_thread_hurry(struct naming_thread *naming);
void naming_thread_retire_source(struct naming_thread *naming, struct symbol_source *source);
/* The thread that counts it down to 0 frees it, and tidies. */
void naming_thread_tidy_roots(struct naming_thread *naming, _Atomic u32 *left);

u64 naming_thread_mark(struct naming_thread *naming);
bool naming_thread_has_reached(const struct naming_thread *naming, u64 mark);
