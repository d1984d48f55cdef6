/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "naming/symbol_source.h"

/* The threads that name frames. Each source belongs to one of them. */
struct naming;

struct naming *naming_create(struct sink *sink, const struct naming_options *options);
/* Returns once all is named, or a file's server has stopped answering. */
void naming_finish(struct naming *naming);
void naming_destroy(struct naming *naming);

/* Takes over a source whose first part is filled in. */
void naming_add_source(struct naming *naming, struct symbol_source *source);
void naming_add_frame(struct naming *naming, struct symbol_source *source, struct frame_job job);

/* Has the next batch named at once, for names that may soon be gone or are waited for. */
void naming_hurry(struct naming *naming);

/* Frees a source and its binary once its frames are named. */
void naming_retire_source(struct naming *naming, struct symbol_source *source);
/* Closes the roots that no process uses, once the frames so far are named. */
void naming_tidy_roots(struct naming *naming);

u64 naming_mark(struct naming *naming);
/* Whether all frames from before a mark have their names, and their DSOs their hints. */
bool naming_has_reached(const struct naming *naming, u64 mark);
