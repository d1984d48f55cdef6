// SPDX-License-Identifier: GPL-2.0-or-later
#include "unwind/x86/go_rows.h"

#include <string.h>

#include "symbols/go_table.h"
#include "unwind/x86/disassembler.h"

#define LONGEST_SWITCHER 4096

struct builder {
	const struct binary *binary;
	struct rows *rows;
	u64 done;
};

/* The runtime's assembly that moves to another stack, and the kind of rule that holds there. */
static enum hrs_rule_kind kind_when_switched(const char *function)
{
	static const struct {
		const char *function;
		enum hrs_rule_kind kind;
	} switchers[] = {
		{ "runtime.systemstack", HRS_RULE_GO_SYSTEM },
		{ "runtime.asmcgocall", HRS_RULE_GO_SYSTEM },
		{ "runtime.morestack", HRS_RULE_GO_GROWTH },
		{ "runtime.cgocallback", HRS_RULE_GO_CALLBACK },
		/* These leave a goroutine for good, or begin a thread. */
		{ "runtime.mcall", HRS_RULE_ROOT },
		{ "runtime.clone", HRS_RULE_ROOT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(switchers); i++) {
		if (!strcmp(function, switchers[i].function))
			return switchers[i].kind;
	}
	return HRS_RULE_NONE;
}

/* A signal handler makes it look as if the interrupted instruction had called these. */
static bool interrupts_caller(const char *function)
{
	return !strcmp(function, "runtime.asyncPreempt") || !strcmp(function, "runtime.sigpanic") ||
	       !strcmp(function, "runtime.sigpanic0");
}

static struct hrs_rule sized_rule(const struct go_frame *frame, enum hrs_rule_kind kind)
{
	if (frame->size % 8 || frame->size >= HRS_MAX_CFA_OFFSET)
		return (struct hrs_rule){ .kind = HRS_RULE_COMPLEX };
	/* Every frame has the caller's bp at its top. */
	return (struct hrs_rule){ frame->size + 8, frame->size ? -16 : 0, kind };
}

/* What a function has done to sp, beyond making its frame, in the order of its instructions. */
struct sp_changes {
	u32 moves;
	bool is_realigned; /* since the latest move */
};

static struct hrs_rule switcher_rule(const struct go_frame *frame, struct sp_changes changes)
{
	enum hrs_rule_kind kind = kind_when_switched(frame->function);

	if (kind != HRS_RULE_NONE && changes.moves == 1)
		return sized_rule(frame, kind);
	if (!changes.is_realigned && (!changes.moves || kind != HRS_RULE_NONE))
		return sized_rule(frame, HRS_RULE_SP);
	/* Its sp may be on another stack by now; its bp, if it has a frame, still leads back. */
	return frame->size ? (struct hrs_rule){ 16, -16, HRS_RULE_OTHER_STACK } :
			     (struct hrs_rule){ .kind = HRS_RULE_COMPLEX };
}

static void add_switcher(struct builder *builder, const struct go_frame *frame, u64 start)
{
	u64 offset = start - (frame->start - frame->entry);
	struct sp_changes changes = { 0 };
	struct disassembler reader;

	disassembler_init(&reader, code_of(builder->binary));
	while (offset < builder->done) {
		if (offset >= start)
			rows_append(builder->rows, offset, switcher_rule(frame, changes));
		if (!disassemble(&reader, &offset)) {
			rows_append(builder->rows, max_u64(offset, start),
				    (struct hrs_rule){ .kind = HRS_RULE_COMPLEX });
			break;
		}
		if (!reader.instruction->detail->x86.op_count ||
		    reader.operands->type != X86_OP_REG || reader.operands->reg != X86_REG_RSP)
			continue;
		if (reader.instruction->id == X86_INS_MOV)
			changes = (struct sp_changes){ changes.moves + 1, false };
		else if (reader.instruction->id == X86_INS_AND)
			changes.is_realigned = true;
	}
	disassembler_deinit(&reader);
}

static struct hrs_rule rule_of(const struct go_frame *frame)
{
	if (frame->flags & GO_TOP_FRAME && strcmp(frame->function, "runtime.sigtramp") != 0)
		return (struct hrs_rule){ .kind = HRS_RULE_ROOT };
	if (frame->flags & GO_SWITCHES_STACK)
		return switcher_rule(frame, (struct sp_changes){ .is_realigned = true });
	return sized_rule(frame,
			  interrupts_caller(frame->function) ? HRS_RULE_INTERRUPTING : HRS_RULE_SP);
}

static void add_frame(void *context, const struct go_frame *frame)
{
	struct builder *builder = context;
	u64 offset;

	if (!binary_offset_of(builder->binary, frame->start, &offset) || offset < builder->done)
		return;
	builder->done = offset + (frame->end - frame->start);
	rows_append(builder->rows, offset, rule_of(frame));
	if ((frame->flags & (GO_TOP_FRAME | GO_SWITCHES_STACK)) == GO_SWITCHES_STACK &&
	    frame->limit - frame->entry <= LONGEST_SWITCHER)
		add_switcher(builder, frame, offset);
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
