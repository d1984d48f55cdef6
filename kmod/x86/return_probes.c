// SPDX-License-Identifier: GPL-2.0-only
/*
 * A sample can interrupt the kernel as it frees these lists, or read those of a task that wakes
 * meanwhile. So every read is one that cannot fault, and an entry counts only if its slot matches.
 */
#include <linux/uprobes.h>
#ifdef CONFIG_RETHOOK
#include <linux/rethook.h>
#endif

#include "x86/arch.h"
#include "x86/pages.h"
#include "x86/return_probes.h"

#define FETCH(to, from) (!copy_from_kernel_nofault(&(to), &(from), sizeof(to)))

#ifdef CONFIG_UPROBES

/* The trampoline begins its page, and since 6.11 pushes three registers for a system call. */
#define TRAMPOLINE_BYTES 32
#define TRAMPOLINE_PUSHES 3
#define TRAMPOLINE_START 0x53415150 /* push %rax, %rcx and %r11 */
#define LONGEST_INSTRUCTION 15

struct probed_return {
	struct return_instance *next;
	unsigned long slot, address;
	int left;
};

static struct probed_return before_first(const struct task_struct *task)
{
	struct probed_return at = { .left = MAX_URETPROBE_DEPTH };
	struct uprobe_task *state = READ_ONCE(task->utask);

	if (state && !FETCH(at.next, state->return_instances))
		at.next = NULL;
	return at;
}

static bool next_return(struct probed_return *at)
{
	struct return_instance *instance = at->next;

	return instance && at->left-- && virt_addr_valid(instance) &&
	       FETCH(at->slot, instance->stack) && FETCH(at->address, instance->orig_ret_vaddr) &&
	       FETCH(at->next, instance->next) && at->address < TASK_SIZE_MAX;
}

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

struct hrs_frame hrs_uprobes_mend_leaf(const struct task_struct *task, struct hrs_frame leaf)
{
	struct uprobe_task *state = READ_ONCE(task->utask);
	unsigned long copy, original;
	u64 word;

	if (!state)
		return leaf;
	/* The probed instruction itself runs from a copy. */
	if (FETCH(copy, state->xol_vaddr) && copy && leaf.pc - copy <= LONGEST_INSTRUCTION &&
	    FETCH(original, state->vaddr) && original < TASK_SIZE_MAX) {
		leaf.pc += original - copy;
		return leaf;
	}
	if (offset_in_page(leaf.pc) >= TRAMPOLINE_BYTES)
		return leaf;
	for (struct probed_return at = before_first(task); next_return(&at);) {
		if (at.slot + 8 - leaf.sp > 8 * TRAMPOLINE_PUSHES ||
		    !hrs_read_user(&word, at.slot, sizeof(word)))
			continue;
		/* Otherwise the function has yet to return, or was left by a longjmp. */
		if (word == (leaf.pc & PAGE_MASK) ||
		    (!may_be_trampoline(word) && is_in_pushing_trampoline(leaf.pc)))
			return (struct hrs_frame){ at.address, at.slot + 8, leaf.bp };
	}
	return leaf;
}

bool hrs_uprobes_mend_caller(const struct task_struct *task, struct hrs_frame *caller)
{
	if (!may_be_trampoline(caller->pc + 1))
		return false;
	for (struct probed_return at = before_first(task); next_return(&at);) {
		if (at.slot + 8 == caller->sp) {
			caller->pc = at.address - 1;
			return true;
		}
	}
	return false;
}

void hrs_uprobes_mend_bytes(const struct task_struct *task, void *bytes, u64 address, u32 size)
{
	for (struct probed_return at = before_first(task); next_return(&at);) {
		u64 offset = at.slot - address;

		if (offset < size && !(offset % 8) && may_be_trampoline(*(u64 *)(bytes + offset)))
			*(u64 *)(bytes + offset) = at.address;
	}
}

#else

struct hrs_frame hrs_uprobes_mend_leaf(const struct task_struct *task, struct hrs_frame leaf)
{
	return leaf;
}

bool hrs_uprobes_mend_caller(const struct task_struct *task, struct hrs_frame *caller)
{
	return false;
}

void hrs_uprobes_mend_bytes(const struct task_struct *task, void *bytes, u64 address, u32 size)
{
}

#endif

#ifdef CONFIG_RETHOOK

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
