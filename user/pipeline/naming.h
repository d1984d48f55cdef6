/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "pipeline/origin.h"

/* The thread that names frames, in batches and on time that nothing else wants. */
struct naming;

struct naming *naming_create(struct writer *writer, const struct naming_options *options);
/* Returns once all is named, or a file's server has stopped answering. */
void naming_finish(struct naming *naming);
void naming_destroy(struct naming *naming);

/* Takes over an origin whose first part is filled in. */
void naming_add_origin(struct naming *naming, struct origin *origin);
void naming_add_frame(struct naming *naming, struct origin *origin, struct frame_job job);

/* For names that may soon be gone, or are waited for: the next batch is named at once. */
void naming_hurry(struct naming *naming);

/* Frees an origin and its binary once its frames are named. */
void naming_retire_origin(struct naming *naming, struct origin *origin);
/* Closes the roots that no process uses, once the frames so far are named. */
void naming_tidy_roots(struct naming *naming);

u64 naming_mark(struct naming *naming);
/* Whether all frames from before a mark have their names, and their modules their hints. */
bool naming_has_reached(const struct naming *naming, u64 mark);
