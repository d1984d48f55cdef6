/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_PERCPU_H
#define HRS_PERCPU_H

#include <linux/interrupt.h>

#include <asm/local64.h>

#include "clock.h"
#include "losses.h"
#include "pool.h"

/* A sample that is left uncommitted at the ring's head, for a second walk; see second_walk.c. */
struct hrs_open_sample {
	struct hrs_sample *sample; /* or NULL */
	const struct task_struct *task; /* it is only compared; NULL for the sweep's */
	struct hrs_frame place; /* of that task, in its program */
	u32 width_ns;
	bool is_being_walked;
};

/* Where one CPU writes a recording's samples and counts its time. Only it does, with interrupts off. */
struct hrs_cpu {
	struct hrs_context *ctx;
	struct hrs_buffers *buffers; /* NULL while it has none in hand */
	u32 room_needed; /* with less in its ring, a sample takes the slow path */
	unsigned int number;
	bool online;
	bool sampling; /* online, chosen, and between the start and the stop */
	bool on_target; /* sampling, and the current task is a target */
	/*
	 * Twice the targets' time here. While one runs, the time at which it came on is taken off
	 * and bit 0 is set, so that another CPU gets a true total from a single load.
	 */
	local64_t target_clock;
	struct hrs_quick_clock clock;
	u64 switched_in_ns; /* when the latest target came on, or any since the last instant */
	u64 switches; /* to or from a target */
	struct hrs_stats count; /* its cpu_ns holds only the softirqs that ran in the idle task */
	struct hrs_pool *pool;
	struct hrs_buffers *last_borrowed;
	struct hrs_open_sample open;
	struct tasklet_struct second_walk;
	struct hrs_losses losses;
};

/* Sets and returns its buffers, which are NULL if memory is short. */
static inline struct hrs_buffers *hrs_cpu_take_buffers(struct hrs_cpu *cpu)
{
	struct hrs_buffers *buffers = cpu->buffers;

	if (buffers && !buffers->is_stand_in)
		return buffers;
	buffers = hrs_pool_take(cpu->pool, cpu->number, &cpu->last_borrowed);
	cpu->buffers = buffers;
	/* On a stand-in, each sample looks for something better. */
	cpu->room_needed = buffers && buffers->is_stand_in ? U32_MAX : cpu->ctx->room_needed;
	return buffers;
}

/*
 * Whoever took them sees to this, unless the timer is armed: it does when it finds no target. While
 * a sample is open, it is left to the second walk.
 */
static inline void hrs_cpu_give_back_buffers(struct hrs_cpu *cpu)
{
	if (!cpu->pool->is_shared || !cpu->buffers || cpu->open.sample)
		return;
	hrs_pool_give_back(cpu->buffers);
	cpu->buffers = NULL;
}

/* Adds the time between two readings to the recording's cost, and returns it. */
static inline u64 hrs_cpu_add_cost(struct hrs_cpu *cpu, u64 begin, u64 end)
{
	/* The fast clock can step back by a little when it is adjusted. */
	u64 spent = max_t(s64, end - begin, 0);

	if (unlikely(spent > cpu->count.longest_ns))
		cpu->count.longest_ns = spent;
	cpu->count.cost_ns += spent;
	return spent;
}

/*
 * Wakes the reader from any context. A wake-up that is missed in a race is made good by the next
 * record or tick. A CPU that is going down sends none, as its irq_work could be stranded.
 */
static inline void hrs_cpu_wake_reader(struct hrs_cpu *cpu)
{
	struct hrs_wakeup *wakeup = &cpu->ctx->wakeup;

	if (READ_ONCE(wakeup->pending) || !cpu->online)
		return;
	WRITE_ONCE(wakeup->pending, true);
	irq_work_queue(&wakeup->irq_work);
}

static __always_inline void hrs_cpu_flip_on_target(struct hrs_cpu *cpu, bool on_target, u64 now)
{
	if (on_target)
		local64_sub(2 * now - 1, &cpu->target_clock);
	else
		local64_add(2 * now - 1, &cpu->target_clock);
	cpu->on_target = on_target;
}

#endif
