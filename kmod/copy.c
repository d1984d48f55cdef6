// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sizes.h>

#include "unwinder.h"
#include "x86/arch.h"
#include "x86/pages.h"

/* A known top that is further away than this belongs to some other stack. */
#define LARGEST_STACK SZ_64M
/* How much is copied of a stack whose top is unknown, such as a coroutine's. */
#define BLIND_COPY_BYTES SZ_32K
/* Each absent page costs a fault. */
#define MAX_HOLES 64
/* The kernel puts a signal frame just under the FPU's state, at the top of the stack. */
#define SIGNAL_FRAME_REACH SZ_16K

struct copy {
	struct hrs_sample *sample;
	u32 bytes_left;
	u32 holes_left;
};

/* A stack_t, as it stands one word into a ucontext. */
struct signal_stack {
	u64 base, flags, size;
};

#define UCONTEXT_STACK 16

/* Returns the last run, or NULL if there was none. */
static const struct hrs_stack_bytes *copy_range(struct copy *copy, u64 from, u64 to)
{
	const struct hrs_stack_bytes *last = NULL;

	from = round_down(from, 8);
	to = round_up(to, 8);
	while (from < to && copy->bytes_left > sizeof(*last)) {
		struct hrs_stack_bytes *run = hrs_sample_end(copy->sample);
		u32 wanted = min_t(u64, to - from, copy->bytes_left - sizeof(*run));
		u32 got = hrs_arch_read_user(run->bytes, from, wanted);

		got = round_down(got + hrs_pages_read(run->bytes + got, from + got, wanted - got),
				 8);
		if (got) {
			run->section =
				(struct hrs_section){ sizeof(*run) + got, HRS_SECTION_STACK };
			run->address = from;
			copy->sample->record.size += run->section.size;
			copy->bytes_left -= run->section.size;
			last = run;
		}
		if (got == wanted || !copy->holes_left)
			break;
		copy->holes_left--;
		from = round_down(from + got, PAGE_SIZE) + PAGE_SIZE;
	}
	return last;
}

static bool is_top_of(u64 top, u64 sp)
{
	return top >= sp && top - sp <= LARGEST_STACK;
}

/* The first thread's stack ends at its arguments; libc puts another's under its thread data. */
static u64 known_top(const struct task_struct *task, u64 sp)
{
	u64 first = READ_ONCE(current->mm->start_stack), thread = hrs_arch_thread_pointer(task);

	if (is_top_of(thread, sp) && (thread < first || first < sp))
		return thread;
	return is_top_of(first, sp) ? first + sizeof(u64) : 0;
}

static bool is_on_signal_stack(const struct task_struct *task, u64 sp)
{
	return sp > task->sas_ss_sp && sp - task->sas_ss_sp <= task->sas_ss_size;
}

static void copy_stack_at(struct copy *copy, const struct task_struct *task, u64 sp)
{
	u64 top = known_top(task, sp);

	if (!top) {
		top = sp + BLIND_COPY_BYTES;
		copy->holes_left = min(copy->holes_left, 1U);
	}
	copy_range(copy, sp - HRS_RED_ZONE, top);
}

/* The stack pointer that the first signal on this stack interrupted, or 0. */
static u64 interrupted_sp(const struct hrs_stack_bytes *run, const struct task_struct *task)
{
	int size = run->section.size - sizeof(*run), lowest = max(size - SIGNAL_FRAME_REACH, 0);

	for (int at = size - HRS_UCONTEXT_PC; at >= lowest; at -= 8) {
		const struct signal_stack *stack = (const void *)run->bytes + at + UCONTEXT_STACK;
		u64 sp = *(const u64 *)(run->bytes + at + HRS_UCONTEXT_SP);

		if (stack->base == task->sas_ss_sp && stack->size == task->sas_ss_size &&
		    !is_on_signal_stack(task, sp))
			return sp;
	}
	return 0;
}

void hrs_copy_stack(struct hrs_ring *ring, struct hrs_sample *sample, struct task_struct *task,
		    const struct pt_regs *regs)
{
	struct hrs_registers *registers = hrs_sample_end(sample);
	/* The last quarter of a ring is for samples without a copy, which keep their weight. */
	s64 room = (s64)hrs_ring_room(ring) - ring->size / 4 - sample->record.size -
		   (s64)sizeof(*registers);
	struct copy copy = { sample, clamp_t(s64, room, 0, HRS_MAX_COPY_BYTES), MAX_HOLES };
	u64 sp = hrs_arch_user_frame(regs).sp;
	u32 size_before = sample->record.size;

	if (room <= 0)
		goto no_room;
	registers->section = (struct hrs_section){ sizeof(*registers), HRS_SECTION_REGISTERS };
	hrs_arch_user_registers(regs, registers->values);
	sample->record.size += sizeof(*registers);

	if (hrs_sp_is_valid(sp, TASK_SIZE_MAX) && is_on_signal_stack(task, sp)) {
		const struct hrs_stack_bytes *run =
			copy_range(&copy, sp - HRS_RED_ZONE, task->sas_ss_sp + task->sas_ss_size);

		sp = run ? interrupted_sp(run, task) : 0;
	}
	if (hrs_sp_is_valid(sp, TASK_SIZE_MAX))
		copy_stack_at(&copy, task, sp);
	if (room >= HRS_MAX_COPY_BYTES || copy.bytes_left > sizeof(struct hrs_stack_bytes))
		return;
no_room:
	sample->record.size = size_before;
	sample->flags |= HRS_SAMPLE_NO_ROOM;
}
