/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/* Keeps a pipeline's processes, threads and files up to date, and lets go of those that are past. */

#include "pipeline/parts.h"

/* Code is reported before it can run, so this covers every sample that has been read. */
void upkeep_catch_up(struct pipeline *pipeline);
/* The address space that the sample was taken in, or NULL. */
struct address_space *upkeep_find_space(struct pipeline *pipeline, const struct raw_sample *raw);
void upkeep_note_unknown_code(struct pipeline *pipeline, const struct raw_sample *raw,
			      struct address_space *space);
void upkeep_free_the_past(struct pipeline *pipeline, u64 now_ns);
