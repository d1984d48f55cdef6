// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "compat.h"
#include "copy.h"
#include "cpus.h"
#include "sample.h"
#include "walk.h"

/* The three steps are inlined into the timer's path, and wrapped for the waits. */
static __always_inline struct hrs_sample *begin(struct hrs_cpu *cpu, struct task_struct *task,
						u64 total_weight_ns)
{
	struct hrs_buffers *buffers = cpu->buffers;
	struct hrs_sample *sample;

	lockdep_assert_irqs_disabled();
	if (unlikely(!buffers || hrs_ring_room(&buffers->ring) < cpu->rec->room_needed)) {
		hrs_cpu_count_lost(cpu, total_weight_ns);
		return NULL;
	}
	sample = hrs_ring_next_record(&buffers->ring);
	hrs_task_ids(cpu->rec, task, &sample->pid, &sample->tid);
	if (unlikely(!sample->tid && task->pid)) {
		cpu->count.hidden++;
		return NULL;
	}
	sample->record = (struct hrs_record){ sizeof(*sample), HRS_RECORD_SAMPLE, sizeof(*sample) };
	memcpy(sample->comm, task->comm, sizeof(sample->comm));
	sample->cpu = cpu->number;
	sample->nr_kernel = 0;
	sample->nr_user = 0;
	sample->user_stack = HRS_USER_NONE;
	sample->flags = 0;
	return sample;
}

static __always_inline void add_user_stack(struct hrs_cpu *cpu, struct hrs_sample *sample,
					   struct task_struct *task, struct pt_regs *regs)
{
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
	if (unlikely(hrs_walk(cpu, sample, regs)))
		hrs_add_interpreted(cpu, sample, task);
	if (unlikely(sample->user_stack > HRS_USER_TOO_DEEP ||
		     cpu->rec->config.flags & HRS_CONFIG_ALWAYS_COPY))
		hrs_copy_stack(&cpu->buffers->ring, sample, task, regs);
	pagefault_enable();
}

static __always_inline void commit(struct hrs_cpu *cpu, struct hrs_sample *sample, u32 width_ns)
{
	struct hrs_ring *ring = &cpu->buffers->ring;
	struct hrs_recording *rec = cpu->rec;

	hrs_ring_commit(ring, sample->record.size);
	cpu->count.samples++;
	if (unlikely(width_ns != rec->config.period_ns))
		cpu->count.stretched++;
	if (unlikely(hrs_ring_used(ring) >= rec->reader.watermark))
		hrs_cpu_ring_reader(cpu);
}

struct hrs_sample *hrs_sample_begin(struct hrs_cpu *cpu, struct task_struct *task,
				    u64 total_weight_ns)
{
	return begin(cpu, task, total_weight_ns);
}

void hrs_sample_add_user_stack(struct hrs_cpu *cpu, struct hrs_sample *sample,
			       struct task_struct *task, struct pt_regs *user_regs)
{
	add_user_stack(cpu, sample, task, user_regs);
}

void hrs_sample_commit(struct hrs_cpu *cpu, struct hrs_sample *sample, u32 width_ns)
{
	commit(cpu, sample, width_ns);
}

void hrs_sample_running(struct hrs_cpu *cpu, struct pt_regs *regs, u64 now)
{
	struct hrs_sample *sample = begin(cpu, current, cpu->width_ns);

	if (unlikely(!sample))
		return;
	sample->time_ns = now;
	sample->weight_ns = cpu->width_ns;
	if (unlikely(!regs)) {
		sample->flags = HRS_SAMPLE_KERNEL_CUT;
	} else if (!user_mode(regs) && cpu->rec->kernel_stacks) {
		sample->nr_kernel = hrs_kernel_stack(cpu, current, regs, hrs_sample_end(sample),
						     &sample->flags);
		sample->record.size += sample->nr_kernel * sizeof(u64);
	}
	add_user_stack(cpu, sample, current, task_pt_regs(current));
	commit(cpu, sample, cpu->width_ns);
}
