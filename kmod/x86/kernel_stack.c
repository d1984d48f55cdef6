// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ORC unwinder takes about 250 instructions a frame, mostly to look up a rule that it does
 * not export. So each step that it takes is noted if it must always go the same way, and a stack
 * made of such steps alone is followed without it.
 */
#include <linux/hash.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <asm/unwind.h>

#include <hrsampler/x86/code.h>

#include "fast_paths.h"
#include "unwinder.h"
#include "x86/return_probes.h"

#ifdef CONFIG_UNWINDER_ORC

enum step_kind {
	TO_USER,
	BY_FRAME_POINTER,
	/* The rest have a fixed size, and differ in what is known of the caller's bp. */
	BP_IS_UNKNOWN,
	BP_IS_KEPT,
	BP_IS_SAVED,
	BP_IS_KEPT_OR_SAVED,
};

#define UPPER_HALF 0xffffffff00000000

static struct hrs_kernel_step *step_at(struct hrs_kernel_steps *known, unsigned long ip)
{
	return known->steps + hash_32(ip, HRS_KERNEL_STEP_BITS);
}

static unsigned long word_at(unsigned long address)
{
	return READ_ONCE_NOCHECK(*(unsigned long *)address);
}

/* This module outlasts the cache. */
static __always_inline bool is_lasting_code(unsigned long ip)
{
	return (ip >= __START_KERNEL_map && ip < MODULES_VADDR) ||
	       within_module_core(ip, THIS_MODULE);
}

/* Whether it is on the task's own stack, at a return address in code that stays for good. */
static __always_inline bool is_after_call(struct unwind_state *state)
{
	return state->stack_info.type == STACK_TYPE_TASK && !state->regs && !state->signal &&
	       !state->error && is_lasting_code(state->ip) &&
	       state->sp > (unsigned long)state->stack_info.begin &&
	       state->sp <= (unsigned long)task_pt_regs(state->task);
}

struct position {
	unsigned long ip, sp, bp; /* ip is 0 if nothing can be learnt from here */
};

static struct position position_of(struct unwind_state *state)
{
	return (struct position){ is_after_call(state) ? state->ip : 0, state->sp, state->bp };
}

/* A rule goes by bp only where bp points at its own saved value. */
static bool may_vary(const struct position *from, const struct unwind_state *to)
{
	return from->bp >= from->sp && from->bp <= to->sp - sizeof(long) &&
	       word_at(from->bp) == to->bp;
}

/* In a frame of fixed size, the caller's bp is unchanged, or came from a word that equals it. */
static void find_bp(const struct position *from, const struct unwind_state *to,
		    struct hrs_kernel_step *step)
{
	unsigned int words = step->size / 8;

	step->kind = BP_IS_UNKNOWN;
	if (words > U8_MAX)
		return;
	for (unsigned int slot = 2; slot <= words; slot++) {
		if (word_at(to->sp - 8 * slot) != to->bp)
			continue;
		if (step->bp_slot)
			return;
		step->bp_slot = slot;
	}
	if (to->bp == from->bp)
		step->kind = step->bp_slot ? BP_IS_KEPT_OR_SAVED : BP_IS_KEPT;
	else if (step->bp_slot)
		step->kind = BP_IS_SAVED;
}

static void learn(struct hrs_kernel_steps *known, const struct position *from,
		  struct unwind_state *to)
{
	struct hrs_kernel_step step = { .address = from->ip, .size = to->sp - from->sp };
	struct pt_regs *user = task_pt_regs(to->task);

	BUILD_BUG_ON(THREAD_SIZE > U16_MAX + 1);
	if (!from->ip || to->error)
		return;
	if (to->regs == user && from->sp == (unsigned long)user)
		step.kind = TO_USER;
	else if (!is_after_call(to) || to->sp <= from->sp || word_at(to->sp - 8) != to->ip)
		return;
	else if (!may_vary(from, to))
		find_bp(from, to, &step);
	else if (from->bp == to->sp - 16)
		step.kind = BY_FRAME_POINTER;
	else
		return;
	*step_at(known, from->ip) = step;
}

/* Adds the remaining frames from the cache. Returns the depth, or 0 unless every step is known. */
static unsigned int follow_known(struct hrs_kernel_steps *known, struct unwind_state *state,
				 u64 *frames, unsigned int depth)
{
	struct pt_regs *user = task_pt_regs(state->task);
	unsigned long ip = state->ip, sp = state->sp, top = (unsigned long)user;
	unsigned long bp = state->bp; /* 0 once it is not known */

	if (!user_mode(user))
		return 0;
	for (; depth < HRS_MAX_KERNEL_DEPTH; ip = word_at(sp - 8)) {
		const struct hrs_kernel_step *step = step_at(known, ip);

		if ((UPPER_HALF | step->address) != ip || !step->address)
			return 0;
		frames[depth++] = ip - 1;
		if (step->kind == TO_USER)
			return sp == top ? depth : 0;
		if (step->kind == BY_FRAME_POINTER) {
			if (!bp || bp < sp || bp > top - 16)
				return 0;
			sp = bp + 16;
			bp = word_at(bp);
			continue;
		}
		sp += step->size;
		if (sp > top)
			return 0;
		if (step->kind == BP_IS_SAVED)
			bp = word_at(sp - 8 * step->bp_slot);
		else if (step->kind == BP_IS_UNKNOWN ||
			 (step->bp_slot && bp != word_at(sp - 8 * step->bp_slot)))
			bp = 0;
	}
	return 0;
}

static void take_step(struct hrs_kernel_steps *known, struct unwind_state *state)
{
	struct position from = position_of(state);

	hrs_unwind_next_frame(state);
	learn(known, &from, state);
}

#else /* Frame pointers are quick as they are. */

#define is_after_call(state) ((void)(state), false)
#define follow_known(...) 0
#define take_step(known, state) ((void)(known), hrs_unwind_next_frame(state))

#endif

struct unwinding {
	struct unwind_state state;
	struct hrs_kernel_steps *known;
	u64 *frames;
	unsigned int depth;
	/* With --unwind check, the kernel's unwinder decides, and the cached steps are compared with it. */
	bool checks;
	unsigned int known_depth;
};

/* Returns HRS_SAMPLE_KERNEL_*. */
static __always_inline u8 unwind(struct unwinding *walk)
{
	struct unwind_state *state = &walk->state;
	const struct task_struct *task = state->task;
	bool has_tried = false;
	u8 flags = 0;

	for (; !unwind_done(state); take_step(walk->known, state)) {
		struct pt_regs *entry = unwind_get_entry_regs(state, NULL);
		unsigned long address;

		/* The cache is tried once, as soon as the frames of interrupts and other modules are behind. */
		if (hrs_uses(HRS_FAST_KERNEL_STEPS) && !has_tried && is_after_call(state)) {
			has_tried = true;
			walk->known_depth =
				follow_known(walk->known, state, walk->frames, walk->depth);
			if (likely(walk->known_depth && !walk->checks)) {
				walk->depth = walk->known_depth;
				return 0;
			}
		}
		/* A partial frame lacks the general registers alone, so cs can be read. */
		if (entry && user_mode(entry))
			return flags;
		address = unwind_get_return_address(state);
		if (!address || walk->depth == HRS_MAX_KERNEL_DEPTH)
			return flags | HRS_SAMPLE_KERNEL_CUT;
		/* An interrupted address is exact, and so is the first of a task that has yet to run. */
		address -= !(entry || (!walk->depth && !(task->nvcsw + task->nivcsw)));
		if (walk->depth < walk->known_depth && walk->frames[walk->depth] != address)
			flags = HRS_SAMPLE_KERNEL_DIFFERS;
		walk->frames[walk->depth++] = address;
	}
	return unwind_error(state) ? flags | HRS_SAMPLE_KERNEL_CUT : flags;
}

/* A retpoline calls over a trap, overwrites that return address with a register, and returns. */
#define LONGEST_RETPOLINE 16

/* How many words it has on the stack at that address, or -1 if it is in none. */
static int words_of_retpoline(unsigned long ip)
{
	u8 code[2 * LONGEST_RETPOLINE];

	if (copy_from_kernel_nofault(code, (void *)ip - LONGEST_RETPOLINE, sizeof(code)))
		return -1;
	for (int before = 0; before <= LONGEST_RETPOLINE; before++) {
		const u8 *call = code + LONGEST_RETPOLINE - before, *move;
		u32 trap = hrs_call_distance(call + 5);

		if (*call != 0xe8 || trap > LONGEST_RETPOLINE - 9)
			continue;
		move = call + 5 + trap;
		if ((move[0] & 0xfb) != 0x48 || move[1] != 0x89 || (move[2] & 0xc7) != 4 ||
		    move[3] != 0x24)
			continue;
		if (!before || before == 5 + trap || before == 9 + trap)
			return !!before;
	}
	return -1;
}

/* Here a rule of Linux 6.1 takes the jump's target for a return address. */
static bool may_end_retpoline(unsigned long ip)
{
	const u8 *move = (const u8 *)ip - 4;

	/* Only the kernel's own image is sure to be readable. */
	return ip > __START_KERNEL_map && ip < MODULES_VADDR && offset_in_page(ip) >= 4 &&
	       move[3] == 0x24 && move[1] == 0x89;
}

/* The kernel has no sound rule for its retpolines, so this starts again at the call that led there. */
static noinline u8 unwind_from_retpoline(struct unwinding *walk, const struct pt_regs *regs,
					 u8 otherwise)
{
	int words = words_of_retpoline(regs->ip);
	struct pt_regs caller = *regs;
	u8 call[HRS_LONGEST_CALL];

	if (words < 0)
		return otherwise;
	walk->depth = 1;
	walk->known_depth = 0;
	caller.sp += 8 * (words + 1);
	if (copy_from_kernel_nofault(&caller.ip, (void *)caller.sp - 8, 8) ||
	    copy_from_kernel_nofault(call, (void *)caller.ip - sizeof(call), sizeof(call)) ||
	    !hrs_call_before(call + sizeof(call)))
		return HRS_SAMPLE_KERNEL_CUT;
	walk->frames[walk->depth++] = --caller.ip;
	unwind_start(&walk->state, current, &caller, NULL);
	return unwind(walk);
}

static unsigned int drop_own_frames(u64 *frames, unsigned int depth)
{
	unsigned int own = 0;

	while (own < depth && within_module(frames[own], THIS_MODULE))
		own++;
	memmove(frames, frames + own, (depth - own) * sizeof(*frames));
	return depth - own;
}

unsigned int hrs_kernel_stack(struct hrs_unwinder *unwinder, struct task_struct *task,
			      struct pt_regs *regs, u64 *frames, u8 *flags)
{
	struct unwinding walk = { .known = &unwinder->kernel_steps,
				  .frames = frames,
				  .checks = unwinder->ctx->config.flags & HRS_CONFIG_ALWAYS_COPY };
	u8 result;

	/* The unwinder starts at the interrupted function's caller. */
	if (regs)
		frames[walk.depth++] = regs->ip;
	unwind_start(&walk.state, task, regs, NULL);
	result = unwind(&walk);
	if (regs && unlikely(walk.depth == 1 || may_end_retpoline(regs->ip)))
		result = unwind_from_retpoline(&walk, regs, result);
	*flags |= result;
	if (walk.known_depth && (walk.depth != walk.known_depth || *flags & HRS_SAMPLE_KERNEL_CUT))
		*flags |= HRS_SAMPLE_KERNEL_DIFFERS;
	return !regs && task == current ? drop_own_frames(frames, walk.depth) : walk.depth;
}
