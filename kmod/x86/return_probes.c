// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/task_stack.h>
#include <linux/uprobes.h>
#include <asm/irq_regs.h>
#ifdef CONFIG_RETHOOK
#include <linux/rethook.h>
#endif

#include "compat.h"
#include "x86/arch.h"
#include "x86/pages.h"
#include "x86/return_probes.h"

/* The trampoline begins its page, and since 6.11 pushes three registers for a system call. */
#define TRAMPOLINE_BYTES 32
#define TRAMPOLINE_PUSHES 3
#define TRAMPOLINE_START 0x53415150 /* push %rax, %rcx and %r11 */
#define LONGEST_INSTRUCTION 15

#ifdef CONFIG_UPROBES

/* The entry code calls its handler from right below the user's registers. */
static bool may_have_hit_breakpoint(struct task_struct *task)
{
	const unsigned long *below = (unsigned long *)task_pt_regs(task) - 1;
	char name[sizeof("asm_exc_int3")];

	snprintf(name, sizeof(name), "%ps", (void *)READ_ONCE_NOCHECK(*below));
	return !strstarts(name, "asm_") || strstarts(name, "asm_fred") ||
	       !strcmp(name, "asm_exc_int3");
}

/*
 * Before 6.14, entries are freed while the list still leads to them, and nothing in one tells
 * that it was. A task does so only as it handles a probe. The target's memory could be made to say
 * anything, so this goes by the kernel's state alone.
 */
static bool may_be_freeing(struct task_struct *task, const struct uprobe_task *state)
{
	const struct pt_regs *user = task_pt_regs(task);

	if (HRS_UPROBES_UNLINK_FIRST || (task == current && get_irq_regs() == user))
		return false;
	/* The handling is yet to begin, or has got as far as the single step. */
	if (test_tsk_thread_flag(task, TIF_UPROBE) || state->active_uprobe)
		return false;
	/* No system call does it: uretprobe() came in 6.11, which unlinks first at a return. */
	return (int)user->orig_ax == -1 && may_have_hit_breakpoint(task);
}

void hrs_uprobes_read(struct hrs_uprobes *probes, struct task_struct *task)
{
	const struct uprobe_task *state = task->utask;
	const struct return_instance *instance;

	probes->count = 0;
	probes->copy = 0;
	/* Those two free the state itself before they clear the pointer. */
	if (!state || task->flags & PF_EXITING || task->in_execve)
		return;
	probes->copy = state->xol_vaddr;
	probes->original = state->vaddr;
	if (!state->return_instances || may_be_freeing(task, state))
		return;
	for (instance = state->return_instances;
	     instance && probes->count < ARRAY_SIZE(probes->returns); instance = instance->next)
		probes->returns[probes->count++] =
			(struct hrs_probed_return){ instance->stack, instance->orig_ret_vaddr };
}

#else

void hrs_uprobes_read(struct hrs_uprobes *probes, struct task_struct *task)
{
}

#endif

/* Its address is not exported. An entry outlives a longjmp, and its slot then holds other data. */
static bool may_be_trampoline(u64 word)
{
	return word && PAGE_ALIGNED(word);
}

static bool is_in_pushing_trampoline(u64 pc)
{
	u32 start;

	return hrs_read_user(&start, pc & PAGE_MASK, sizeof(start)) && start == TRAMPOLINE_START;
}

struct hrs_frame hrs_uprobes_mend_leaf(const struct hrs_uprobes *probes, struct hrs_frame leaf)
{
	u64 word;

	/* The probed instruction itself runs from a copy. */
	if (probes->copy && leaf.pc - probes->copy <= LONGEST_INSTRUCTION &&
	    probes->original < TASK_SIZE_MAX) {
		leaf.pc += probes->original - probes->copy;
		return leaf;
	}
	if (offset_in_page(leaf.pc) >= TRAMPOLINE_BYTES)
		return leaf;
	for (u32 i = 0; i < probes->count; i++) {
		const struct hrs_probed_return *at = probes->returns + i;

		if (at->slot + 8 - leaf.sp > 8 * TRAMPOLINE_PUSHES ||
		    !hrs_read_user(&word, at->slot, sizeof(word)))
			continue;
		/* Otherwise the function has yet to return, or was left by a longjmp. */
		if (word == (leaf.pc & PAGE_MASK) ||
		    (!may_be_trampoline(word) && is_in_pushing_trampoline(leaf.pc)))
			return (struct hrs_frame){ at->address, at->slot + 8, leaf.bp };
	}
	return leaf;
}

bool hrs_uprobes_mend_caller(const struct hrs_uprobes *probes, struct hrs_frame *caller)
{
	if (!may_be_trampoline(caller->pc + 1))
		return false;
	for (u32 i = 0; i < probes->count; i++) {
		const struct hrs_probed_return *at = probes->returns + i;

		if (at->slot + 8 == caller->sp) {
			caller->pc = at->address - 1;
			return true;
		}
	}
	return false;
}

void hrs_uprobes_mend_bytes(const struct hrs_uprobes *probes, void *bytes, u64 address, u32 size)
{
	for (u32 i = 0; i < probes->count; i++) {
		const struct hrs_probed_return *at = probes->returns + i;
		u64 offset = at->slot - address;

		if (offset < size && !(offset % 8) && may_be_trampoline(*(u64 *)(bytes + offset)))
			*(u64 *)(bytes + offset) = at->address;
	}
}

#ifdef CONFIG_RETHOOK

#define FETCH(to, from) (!copy_from_kernel_nofault(&(to), &(from), sizeof(to)))

/* What a probe took from a slot of a kernel stack, or 0. */
static unsigned long hooked_address(const struct task_struct *task, unsigned long slot)
{
	struct llist_node *link = READ_ONCE(task->rethooks.first);
	unsigned long found = 0;

	for (int left = HRS_MAX_KERNEL_DEPTH; link && left; left--) {
		struct rethook_node *node = container_of(link, struct rethook_node, llist);
		unsigned long frame, address;

		if (!FETCH(frame, node->frame) || !FETCH(address, node->ret_addr) ||
		    !FETCH(link, node->llist.next))
			break;
		/* With several probes on one function, the oldest has the real address. */
		if (frame == slot)
			found = address;
	}
	return found;
}

/* The step is taken in the name of the current task, in whose list the kernel then finds nothing. */
static void step_as_current(struct unwind_state *state)
{
	struct task_struct *task = state->task;

	state->task = current;
	unwind_next_frame(state);
	state->task = task;
}

#ifdef CONFIG_UNWINDER_FRAME_POINTER

/* This unwinder tells the last frame by its task, so only a step to a hooked frame is changed. */
void hrs_unwind_past_rethooks(struct unwind_state *state)
{
	unsigned long next, address = 0;

	if (!state->regs && FETCH(next, *state->bp))
		address = hooked_address(state->task, next + sizeof(long));
	if (!address) {
		unwind_next_frame(state);
		return;
	}
	step_as_current(state);
	state->ip = address;
}

#else

void hrs_unwind_past_rethooks(struct unwind_state *state)
{
	step_as_current(state);
#ifdef CONFIG_UNWINDER_ORC
	if (!state->ip && !unwind_done(state))
		state->ip = hooked_address(state->task, state->sp - sizeof(long));
#endif
}

#endif
#endif
