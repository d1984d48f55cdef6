// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/task_stack.h>

#include <asm/irq_regs.h>

#include "compat.h"
#include "sample.h"

/* Gets the ids, and counts a task that has none. */
static __always_inline bool is_hidden(struct hrs_cpu *cpu, struct task_struct *task, u64 running_ns,
				      u32 *pid, u32 *tid)
{
	hrs_task_ids(cpu->ctx, task, pid, tid);
	if (likely(*tid || !task->pid))
		return false;
	cpu->count.hidden++;
	cpu->count.hidden_ns += running_ns;
	return true;
}

noinline void hrs_sample_lose(struct hrs_cpu *cpu, struct task_struct *task, u64 now,
			      u64 running_ns, const struct hrs_wait *wait)
{
	struct hrs_lost lost = {
		.running_ns = running_ns, .start_ns = now, .end_ns = now, .cpu = cpu->number
	};
	enum hrs_loss_kind kind = HRS_LOST_RUNNING;

	if (is_hidden(cpu, task, running_ns, &lost.pid, &lost.tid))
		return;
	memcpy(lost.comm, task->comm, sizeof(lost.comm));
	if (wait) {
		lost.start_ns = wait->start_ns;
		lost.cpu = wait->sample.cpu;
		kind = lost.end_ns - lost.start_ns > HRS_LONG_WAIT_NS ? HRS_LOST_LONG_WAIT :
									HRS_LOST_WAIT;
		lost.runnable_ns = wait->runnable_weight_ns;
		lost.blocked_ns = wait->blocked_weight_ns;
	}
	hrs_losses_add(&cpu->losses, kind, &lost);
	cpu->count.lost++;
	cpu->count.lost_ns += lost.running_ns + lost.runnable_ns + lost.blocked_ns;
}

static noinline struct hrs_buffers *buffers_with_room(struct hrs_cpu *cpu)
{
	struct hrs_buffers *buffers = hrs_cpu_take_buffers(cpu);

	if (!buffers)
		return NULL;
	hrs_sample_close(cpu);
	return hrs_ring_room(&buffers->ring) >= cpu->ctx->room_needed ? buffers : NULL;
}

static __always_inline bool needs_copy(const struct hrs_cpu *cpu, const struct hrs_sample *sample)
{
	return sample->user_stack > HRS_USER_TOO_DEEP ||
	       cpu->ctx->config.flags & HRS_CONFIG_ALWAYS_COPY;
}

static noinline void add_interpreter_stack(struct hrs_cpu *cpu, struct hrs_sample *sample,
					   struct task_struct *task, u64 sp)
{
	hrs_walk_interpreter(&cpu->buffers->unwinder, sample, task, sp,
			     hrs_ring_room(&cpu->buffers->ring) - sample->record.size,
			     needs_copy(cpu, sample) ? hrs_copy_estimate(task, sp) : 0);
}

/* The three steps are inlined into sample_current(), and the waits call them. */
__always_inline struct hrs_sample *hrs_sample_begin(struct hrs_cpu *cpu, struct task_struct *task,
						    u64 now, u64 running_ns,
						    const struct hrs_wait *wait)
{
	struct hrs_buffers *buffers = cpu->buffers;
	struct hrs_sample *sample;

	lockdep_assert_irqs_disabled();
	if (unlikely(!buffers || hrs_ring_room(&buffers->ring) < cpu->room_needed)) {
		buffers = buffers_with_room(cpu);
		if (!buffers) {
			hrs_sample_lose(cpu, task, now, running_ns, wait);
			return NULL;
		}
	}
	sample = hrs_ring_next_record(&buffers->ring);
	if (unlikely(is_hidden(cpu, task, running_ns, &sample->pid, &sample->tid)))
		return NULL;
	sample->record = (struct hrs_record){ sizeof(*sample), HRS_RECORD_SAMPLE, sizeof(*sample) };
	memcpy(sample->comm, task->comm, sizeof(sample->comm));
	sample->cpu = cpu->number;
	sample->nr_kernel = 0;
	sample->nr_user = 0;
	sample->user_stack = HRS_USER_NONE;
	sample->flags = 0;
	return sample;
}

__always_inline void hrs_sample_add_user_stack(struct hrs_cpu *cpu, struct hrs_sample *sample,
					       struct task_struct *task, struct pt_regs *regs)
{
	struct hrs_buffers *buffers = cpu->buffers;
	bool signals;

	if (unlikely(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER | PF_IDLE)))
		return;
	/* Exec installs the new memory long before the new registers. */
	if (unlikely(task->flags & PF_EXITING || task->in_execve || !task->mm)) {
		sample->user_stack = HRS_USER_EXEC_OR_EXIT;
		return;
	}
	if (unlikely(!regs || task->mm != current->mm || !hrs_arch_memory_is_loaded(current->mm))) {
		sample->user_stack = HRS_USER_GONE;
		return;
	}

	pagefault_disable();
	signals = hrs_set_signal_on_fault(false);
	if (unlikely(hrs_walk(&buffers->unwinder, sample, task, regs)))
		add_interpreter_stack(cpu, sample, task, user_stack_pointer(regs));
	if (unlikely(needs_copy(cpu, sample)))
		hrs_copy_stack(&buffers->unwinder, &buffers->ring, sample, task, regs);
	hrs_set_signal_on_fault(signals);
	pagefault_enable();
}

__always_inline void hrs_sample_commit(struct hrs_cpu *cpu, struct hrs_sample *sample, u32 width_ns)
{
	struct hrs_ring *ring = &cpu->buffers->ring;

	hrs_ring_commit(ring, sample->record.size);
	cpu->count.samples++;
	if (unlikely(width_ns != cpu->ctx->config.period_ns))
		cpu->count.stretched++;
	if (unlikely(hrs_ring_used(ring) >= ring->watermark))
		hrs_cpu_wake_reader(cpu);
}

void hrs_sample_open(struct hrs_cpu *cpu, struct hrs_open_sample open)
{
	cpu->open = open;
	cpu->room_needed = U32_MAX;
}

struct hrs_open_sample hrs_sample_take_back(struct hrs_cpu *cpu)
{
	struct hrs_open_sample open = cpu->open;

	cpu->open = (struct hrs_open_sample){};
	cpu->room_needed = cpu->ctx->room_needed;
	return open;
}

void hrs_sample_close(struct hrs_cpu *cpu)
{
	struct hrs_open_sample open;

	if (likely(!cpu->open.sample))
		return;
	open = hrs_sample_take_back(cpu);
	if (open.task)
		hrs_sample_commit(cpu, open.sample, open.width_ns);
	else
		hrs_forget_definitions(&cpu->buffers->unwinder, open.sample);
}

/* A tasklet runs before an interrupt returns to the thread, but not before the scheduler leaves it. */
static noinline bool leave_to_tasklet(struct hrs_cpu *cpu, struct hrs_sample *sample, u32 width_ns)
{
	if (!hardirq_count() || !cpu->sampling)
		return false;
	hrs_sample_open(cpu, (struct hrs_open_sample){ sample, current,
						       hrs_arch_user_frame(task_pt_regs(current)),
						       width_ns });
	/* It asks for nothing by itself, and is cleared on the way back to the program. */
	set_thread_flag(TIF_NOTIFY_RESUME);
	tasklet_hi_schedule(&cpu->second_walk);
	return true;
}

__always_inline void hrs_sample_finish(struct hrs_cpu *cpu, struct hrs_sample *sample, u32 width_ns)
{
	if (likely(!hrs_needs_second_walk(cpu, sample)) || !leave_to_tasklet(cpu, sample, width_ns))
		hrs_sample_commit(cpu, sample, width_ns);
}

static __always_inline void sample_current(struct hrs_cpu *cpu, struct pt_regs *regs, u64 now,
					   u32 width_ns, u32 weight_ns, u64 missed_ns)
{
	struct hrs_sample *sample =
		hrs_sample_begin(cpu, current, now, weight_ns + missed_ns, NULL);

	if (unlikely(!sample))
		return;
	sample->time_ns = now;
	sample->weight_ns = weight_ns;
	if (missed_ns) {
		struct hrs_late_sample *late = container_of(sample, struct hrs_late_sample, sample);

		sample->record.size = sizeof(*late);
		sample->record.fixed_size = sizeof(*late);
		late->missed_ns = missed_ns;
		cpu->count.missed += missed_ns / width_ns;
		cpu->count.missed_ns += missed_ns;
	}
	if ((!regs || !user_mode(regs)) && cpu->ctx->kernel_stacks) {
		sample->nr_kernel = hrs_kernel_stack(&cpu->buffers->unwinder, current, regs,
						     hrs_sample_end(sample), &sample->flags);
		sample->record.size += sample->nr_kernel * sizeof(u64);
	}
	hrs_sample_add_user_stack(cpu, sample, current, task_pt_regs(current));
	hrs_sample_finish(cpu, sample, width_ns);
}

void hrs_sample_on_time(struct hrs_cpu *cpu, u64 now, u32 width_ns)
{
	sample_current(cpu, get_irq_regs(), now, width_ns, width_ns, 0);
}

void hrs_sample_late(struct hrs_cpu *cpu, struct pt_regs *regs, u64 now, u32 width_ns,
		     u32 weight_ns, u64 missed_ns)
{
	sample_current(cpu, regs, now, width_ns, weight_ns, missed_ns);
}
