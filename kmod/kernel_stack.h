/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_KERNEL_STACK_H
#define HRS_KERNEL_STACK_H

#include <linux/ptrace.h>

#include <hrsampler/device.h>

#define HRS_KERNEL_STEP_BITS 12

/* What the kernel's unwinder has been seen to do at return addresses in the kernel proper. */
struct hrs_kernel_steps {
	struct hrs_kernel_step {
		u32 address; /* its lower half; the upper one is all ones */
		u16 size; /* of the frame */
		u8 kind;
		u8 bp_slot; /* in words below the frame's end; 0 if it has none */
	} steps[1 << HRS_KERNEL_STEP_BITS];
};

struct hrs_cpu;

/*
 * From the registers, for the current task. Without them, for a task that is kept off its CPU, or
 * for the current one from where it called this module.
 * Returns the depth, and adds HRS_SAMPLE_KERNEL_* to the flags. The CPU must have its buffers.
 */
unsigned int hrs_kernel_stack(struct hrs_cpu *cpu, struct task_struct *task, struct pt_regs *regs,
			      u64 frames[HRS_MAX_KERNEL_DEPTH], u8 *flags);

#endif
