// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/stack.h"

#include "base/cursor.h"
#include "capture/perf/x86/registers.h"

/* The default of kernel.perf_event_max_stack. */
#define KERNEL_FRAMES 127

void stack_keep(struct kept_stack *kept, const struct taken_stack *taken)
{
	memcpy(&kept->taken, taken,
	       offsetof(struct taken_stack, kernel) + taken->nr_kernel * sizeof(u64));
	kept->taken.bytes = array_reserve(&kept->room, taken->size);
	if (taken->size)
		memcpy(kept->room.items, taken->bytes, taken->size);
}

void perf_sample_ask(struct perf_event_attr *attr, u32 copy_bytes, bool with_kernel)
{
	attr->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
			    PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			    PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = SAMPLED_REGISTERS;
	attr->sample_stack_user = copy_bytes;
	attr->exclude_callchain_user = 1;
	attr->exclude_kernel = attr->exclude_callchain_kernel = !with_kernel;
}

static void parse_kernel_frames(struct cursor *body, struct taken_stack *stack)
{
	stack->nr_kernel = 0;
	for (u64 left = cursor_fixed(body, 8); left && !body->failed; left--) {
		u64 address = cursor_fixed(body, 8);

		if (address < PERF_CONTEXT_MAX && stack->nr_kernel < KERNEL_FRAMES) {
			stack->kernel[stack->nr_kernel] = address - !!stack->nr_kernel;
			stack->nr_kernel++;
		}
	}
	stack->flags = stack->nr_kernel == KERNEL_FRAMES ? RAW_KERNEL_CUT : 0;
}

static void parse_user_stack(struct cursor *body, struct taken_stack *stack)
{
	u64 abi = cursor_fixed(body, 8), room;
	const u64 *registers = abi ? cursor_take(body, NR_REGISTERS * sizeof(u64)) : NULL;

	room = cursor_fixed(body, 8);
	stack->bytes = cursor_take(body, room);
	stack->size = room ? min_u64(cursor_fixed(body, 8), room) & ~7ULL : 0;
	stack->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
	stack->unknown_registers = 0;
	stack->user_stack = RAW_USER_NONE;
	if (!registers)
		return;
	registers_from_perf(stack->registers, registers);
	/* io_uring's workers have no user side. A caller's stack is unreadable only once its memory has gone. */
	if (stack->registers[DWARF_PC])
		stack->user_stack = !stack->size && stack->nr_kernel &&
						    registers_are_in_syscall(stack->registers) ?
					    RAW_USER_EXEC_OR_EXIT :
					    RAW_USER_NO_TABLE;
}

bool perf_sample_parse(const struct perf_event_header *record, struct perf_sample *sample)
{
	struct cursor body = cursor_over(record + 1, record->size - sizeof(*record));

	sample->pid = cursor_fixed(&body, 4);
	sample->tid = cursor_fixed(&body, 4);
	cursor_take(&body, 8); /* the time */
	sample->event = cursor_fixed(&body, 8);
	sample->period = cursor_fixed(&body, 8);
	parse_kernel_frames(&body, &sample->stack);
	parse_user_stack(&body, &sample->stack);
	return !body.failed;
}
