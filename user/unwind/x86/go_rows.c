// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/x86/go_rows.h"

#include <string.h>

#include "symbols/go_table.h"

struct builder {
	const struct binary *binary;
	struct rows *rows;
	u64 done;
};

/* These leave a goroutine for good, or begin a thread. */
static bool starts_stack(const char *function)
{
	return !strcmp(function, "runtime.mcall") || !strcmp(function, "runtime.morestack") ||
	       !strcmp(function, "runtime.clone");
}

static struct hrs_rule rule_of(const struct go_frame *frame)
{
	u32 cfa_offset = frame->size + 8;

	if (frame->flags & GO_TOP_FRAME && strcmp(frame->function, "runtime.sigtramp") != 0)
		return (struct hrs_rule){ .kind = HRS_RULE_ROOT };
	if (frame->flags & GO_SWITCHES_STACK && starts_stack(frame->function))
		return (struct hrs_rule){ .kind = HRS_RULE_ROOT };
	/* Its sp may be on another stack by now; its bp, if it has a frame, still leads back. */
	if (frame->flags & GO_SWITCHES_STACK)
		return frame->size ? (struct hrs_rule){ 16, -16, HRS_RULE_OTHER_STACK } :
				     (struct hrs_rule){ .kind = HRS_RULE_COMPLEX };
	if (frame->size % 8 || frame->size >= HRS_MAX_CFA_OFFSET)
		return (struct hrs_rule){ .kind = HRS_RULE_COMPLEX };
	/* Every frame has the caller's bp at its top. */
	return (struct hrs_rule){ cfa_offset, frame->size ? -16 : 0, HRS_RULE_SP };
}

static void add_frame(void *context, const struct go_frame *frame)
{
	struct builder *builder = context;
	u64 offset;

	if (!binary_offset_of(builder->binary, frame->start, &offset) || offset < builder->done)
		return;
	builder->done = offset + (frame->end - frame->start);
	rows_append(builder->rows, offset, rule_of(frame));
	rows_append(builder->rows, builder->done, (struct hrs_rule){ .kind = HRS_RULE_NONE });
}

void go_to_rows(const struct binary *binary, Elf *elf, struct rows *rows)
{
	struct go_table *table =
		binary->follows_frame_pointers && !binary->is_32_bit ? go_table_open(elf) : NULL;

	if (table)
		go_table_frames(table, add_frame, &(struct builder){ binary, rows, 0 });
	free(table);
}
