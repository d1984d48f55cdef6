/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "capture/source.h"
#include "pipeline/user_stack.h"

/*
 * Takes a source's events in batches, and has other threads unwind their copies while the pipeline
 * works through them in order. A stack depends only on its copy and its address space, so the
 * recording is the same whoever unwinds it. Address spaces must not change before a halt.
 */
struct lookahead;

struct lookahead *lookahead_create(const struct copy_unwinder *model);
void lookahead_destroy(struct lookahead *lookahead);

/* These three are for between batches. The count leaves out the caller; it returns how many there are. */
u32 lookahead_set_helpers(struct lookahead *lookahead, u32 count);
void lookahead_forget(struct lookahead *lookahead, const struct binary *binary);
/* The batch ends with the first event that is neither a sample nor a loss, or once it is full. */
void lookahead_begin(struct lookahead *lookahead, struct source *source,
		     const struct processes *processes);

/* NULL after the last of the batch. */
const union raw_event *lookahead_next(struct lookahead *lookahead, enum event_kind *kind);
/*
 * The stack of the latest event, or NULL if the caller must unwind it. While a helper is at it, the
 * caller unwinds later ones with its own unwinder.
 */
const struct unwound *lookahead_stack(struct lookahead *lookahead, struct copy_unwinder *own,
				      const struct address_space *space);
/* Returns once no helper looks at anything. The rest of the batch is left to the caller. */
void lookahead_halt(struct lookahead *lookahead);
