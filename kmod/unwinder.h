/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_UNWINDER_H
#define HRS_UNWINDER_H

#include <linux/ptrace.h>

#include "address_spaces.h"
#include "ring.h"
#include "rule_cache.h"
#include "runtimes/code_cache.h"
#include "x86/return_probes.h"

#define HRS_KERNEL_STEP_BITS 12
#define HRS_USUAL_DEPTH 2048U

struct hrs_walker;

/* What the kernel's unwinder has been seen to do at return addresses in the kernel proper. */
struct hrs_kernel_steps {
	struct hrs_kernel_step {
		u32 address; /* its lower half; the upper one is all ones */
		u16 size; /* of the frame */
		u8 kind;
		u8 bp_slot; /* in words below the frame's end; 0 if it has none */
	} steps[1 << HRS_KERNEL_STEP_BITS];
};

/* What a walk has learnt about which bytes its copy needs, beside the leaf's stack. Each may be 0. */
struct hrs_copy_hints {
	u64 code; /* the innermost frame that has no table */
	u64 other_sp;
	bool is_new_process; /* its tables are still to come */
};

/* What one CPU at a time unwinds with; buffers.c folds its caches. The functions below need interrupts off. */
struct hrs_unwinder {
	struct hrs_rule_cache rules;
	struct hrs_kernel_steps kernel_steps;
	struct hrs_code_cache codes;
	const struct hrs_context *ctx;
	struct hrs_address_spaces *spaces;
	struct hrs_copy_hints hints;
	u32 nr_misses; /* times that the latest walk left its cached steps, and went on */
	bool has_more_to_define; /* the latest interpreter stack defined some of its codes, but not all */
	bool ran_short; /* more work would have given it more frames, or more names */
	struct {
		u64 sp;
		pid_t tid;
	} foreign_stack; /* the latest that was copied, of those that are no thread's own */
	struct hrs_uprobes uprobes; /* of the task in hand */
};

/* No grace period ends while a CPU has its interrupts off, so only lockdep needs to be told. */
static __always_inline void hrs_rcu_lock_irqs_off(void)
{
	lockdep_assert_irqs_disabled();
	if (IS_ENABLED(CONFIG_PROVE_RCU))
		rcu_read_lock();
}

static __always_inline void hrs_rcu_unlock_irqs_off(void)
{
	if (IS_ENABLED(CONFIG_PROVE_RCU))
		rcu_read_unlock();
}

/*
 * With registers, unwinds the current task from them. Without, it unwinds a task that is kept off
 * its CPU, or the current one from where it called this module. Returns the depth, and adds
 * HRS_SAMPLE_KERNEL_* to the flags.
 */
unsigned int hrs_kernel_stack(struct hrs_unwinder *unwinder, struct task_struct *task,
			      struct pt_regs *regs, u64 *frames, u8 *flags);

/*
 * These three append to a sample. The task's memory must be loaded, and page faults off. The task may
 * exit meanwhile, so its registers come only from the caller, never from its kernel stack. Unless it
 * is the current one, the caller has read its uprobes too.
 */

/* Adds the user frames, at least the leaf. Returns false if the process has no interpreter. */
bool hrs_walk(struct hrs_unwinder *unwinder, struct hrs_sample *sample, struct task_struct *task,
	      struct pt_regs *regs);
/* Adds the interpreter stack, if there is one, in at most that many bytes. A copy may follow. */
void hrs_walk_interpreter(struct hrs_unwinder *unwinder, struct hrs_sample *sample,
			  struct task_struct *task, u64 sp, u32 room, u32 copy_bytes);
/* Adds the registers and the used part of the stack, or sets HRS_SAMPLE_NO_ROOM. */
void hrs_copy_stack(struct hrs_unwinder *unwinder, struct hrs_ring *ring, struct hrs_sample *sample,
		    struct task_struct *task, const struct pt_regs *regs);

/*
 * What the second of those is built on. The caller has set the walker's section, end, work, sp and
 * time. Returns false if the process has no interpreter.
 */
bool hrs_follow_interpreter(struct hrs_unwinder *unwinder, struct task_struct *task,
			    struct hrs_walker *walk);

/* A bound on work grows with a max_depth that is more than the usual. */
static inline u32 hrs_scale_to_depth(const struct hrs_unwinder *unwinder, u32 bound)
{
	return bound * max_t(u32, unwinder->ctx->config.max_depth, HRS_USUAL_DEPTH) /
	       HRS_USUAL_DEPTH;
}

/* Of a sample that has one. */
static inline struct hrs_interp_stack *hrs_interp_section(struct hrs_sample *sample)
{
	return (void *)sample + sample->record.fixed_size +
	       (sample->nr_kernel + sample->nr_user) * sizeof(u64);
}

/* Roughly how many bytes a copy would take. */
u32 hrs_copy_estimate(const struct task_struct *task, u64 sp);
/* For a sample that will not be committed, so that the reader never sees its definitions. */
void hrs_forget_definitions(struct hrs_unwinder *unwinder, struct hrs_sample *sample);

/* HRS_IOC_DESCRIBE. Call it in process context, with the lock of the address spaces. */
int hrs_describe_interpreter(struct hrs_address_spaces *spaces, const struct hrs_context *ctx,
			     const struct hrs_description *description);

#endif
