// SPDX-License-Identifier: GPL-2.0-only
/*
 * An interpreter's stack can take more work than may be done with interrupts off. Its sample is then
 * left open, and the stack is walked again before the thread runs on: in slices, with interrupts let
 * in between them. The new section is built behind the sample, and replaces the first only at the
 * end. So whoever needs the ring meanwhile can close the sample as it stands.
 */
#include <linux/sizes.h>

#include "compat.h"
#include "runtimes/definitions.h"
#include "sample.h"
#include "second_walk.h"
#include "throttle.h"

/* By the page tables, a slice takes about three times as long. */
#define WORK_OF_A_SLICE 25000
#define MOST_SLICES 48
/* The sections that follow the interpreter's are moved twice, within one slice. */
#define MOST_BYTES_TO_MOVE SZ_128K

struct second_walk {
	struct hrs_walker walker;
	struct hrs_cpu *cpu;
	u64 *begin;
	u32 slices_left;
};

/* Returns false if the sample has been closed meanwhile. */
static bool let_interrupts_in(struct second_walk *second)
{
	hrs_cpu_add_cost(second->cpu, *second->begin, hrs_now());
	local_irq_enable();
	/* An interrupt is taken only after one more instruction. */
	cpu_relax();
	local_irq_disable();
	*second->begin = hrs_now();
	return second->cpu->open.is_being_walked;
}

static void begin_slice(struct hrs_walker *walker)
{
	struct second_walk *second = container_of(walker, struct second_walk, walker);

	/* Even an abandoned walk may read a little more. */
	if (walker->memory)
		*(struct hrs_page_cache *)walker->memory = (struct hrs_page_cache){};
	if (!let_interrupts_in(second))
		return hrs_abandon_walk(walker);
	walker->work = WORK_OF_A_SLICE;
	if (!--second->slices_left)
		walker->refill = NULL;
}

static bool begins_alike(const struct hrs_interp_stack *first,
			 const struct hrs_interp_stack *second)
{
	const struct hrs_interp_frame *ours = (const void *)(first + 1);
	const struct hrs_interp_frame *theirs = (const void *)(second + 1);

	if (second->outcome > HRS_INTERP_CUT || second->nr_written < first->nr_written)
		return false;
	if (first->outcome == HRS_INTERP_WHOLE &&
	    (second->outcome != HRS_INTERP_WHOLE || second->nr_written != first->nr_written))
		return false;
	for (u32 left = first->nr_written; left; left--, ours++, theirs++) {
		if (ours->code != theirs->code || ours->position != theirs->position)
			return false;
	}
	return true;
}

static u32 bytes_after_section(struct hrs_sample *sample)
{
	const struct hrs_interp_stack *section = hrs_interp_section(sample);

	return hrs_sample_end(sample) - (const void *)section - section->size;
}

static void replace_section(struct hrs_sample *sample, struct hrs_interp_stack *second)
{
	struct hrs_interp_stack *first = hrs_interp_section(sample);
	u8 of_contents = HRS_INTERP_NAMED | HRS_INTERP_DEFINES;
	u32 rest = bytes_after_section(sample), size = second->size;

	/* The lock may have changed hands since the sample's instant. */
	second->flags = (second->flags & of_contents) | (first->flags & ~of_contents);
	memcpy((void *)second + size, (void *)first + first->size, rest);
	sample->record.size += size - first->size;
	memmove(first, second, size + rest);
}

/* Returns false if the sample has been closed. */
static bool follow_again(struct second_walk *second, struct task_struct *task)
{
	struct hrs_unwinder *unwinder = &second->cpu->buffers->unwinder;
	struct hrs_sample *sample = second->cpu->open.sample;
	struct hrs_walker *walker = &second->walker;
	bool is_better;

	if (!let_interrupts_in(second))
		return false;
	hrs_forget_definitions(unwinder, sample);
	is_better = hrs_follow_interpreter(unwinder, task, walker);
	if (walker->is_abandoned)
		return false;
	is_better = is_better && begins_alike(hrs_interp_section(sample), walker->section);
	if (is_better) {
		if (!let_interrupts_in(second))
			return false;
		unwinder->has_more_to_define = hrs_has_more_to_define(walker);
		replace_section(sample, walker->section);
	}
	hrs_remember_section(&unwinder->codes, hrs_interp_section(sample), sample->time_ns);
	return true;
}

/* Returns false if the sample has been closed. That preemption is off keeps what RCU protects. */
static bool walk_again(struct hrs_cpu *cpu, struct task_struct *task, u64 sp, u64 *begin)
{
	struct hrs_sample *sample = cpu->open.sample;
	u32 rest = bytes_after_section(sample);
	s64 room = (s64)hrs_ring_room(&cpu->buffers->ring) - sample->record.size - rest;
	struct second_walk second = {
		.walker = { .section = hrs_sample_end(sample),
			    .end = hrs_sample_end(sample) + min_t(s64, room, HRS_MAX_INTERP_BYTES),
			    .refill = begin_slice,
			    .sp = sp,
			    .now = sample->time_ns },
		.cpu = cpu,
		.begin = begin,
		.slices_left = hrs_scale_to_depth(&cpu->buffers->unwinder, MOST_SLICES),
	};
	bool is_open, signals;

	if (room <= hrs_interp_section(sample)->size || rest > MOST_BYTES_TO_MOVE)
		return true;
	cpu->open.is_being_walked = true;
	pagefault_disable();
	signals = hrs_set_signal_on_fault(false);
	is_open = follow_again(&second, task);
	hrs_set_signal_on_fault(signals);
	pagefault_enable();
	return is_open;
}

/* A tasklet that was left to ksoftirqd may yet run on the thread, after that has been in its program. */
static bool is_in_place(const struct hrs_open_sample *open)
{
	return open->task == current && test_thread_flag(TIF_NOTIFY_RESUME) &&
	       hrs_arch_is_at(task_pt_regs(current), open->place) && current->mm &&
	       hrs_arch_memory_is_loaded(current->mm);
}

void hrs_second_walk_of_current(struct hrs_cpu *cpu)
{
	u64 begin = hrs_now(), cost_ns = cpu->count.cost_ns;

	/* It may have interrupted the sweep's. */
	if (!cpu->open.task)
		return;
	if (!is_in_place(&cpu->open) || walk_again(cpu, current, cpu->open.place.sp, &begin))
		hrs_sample_close(cpu);
	hrs_cpu_add_cost(cpu, begin, hrs_now());
	hrs_throttle_add_busy(cpu->count.cost_ns - cost_ns);
}

bool hrs_second_walk_of_sleeper(struct hrs_cpu *cpu, struct hrs_sample *sample,
				struct task_struct *task, u64 sp, u64 *begin)
{
	hrs_sample_open(cpu, (struct hrs_open_sample){ .sample = sample });
	if (!walk_again(cpu, task, sp, begin))
		return false;
	hrs_sample_take_back(cpu);
	return true;
}
