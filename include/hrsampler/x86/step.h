/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Unwind tables, and the step from a frame to its caller. The module and the tool both compile
 * this, so it calls neither the kernel nor libc. It is no part of the device's ABI: a tool and a
 * module that disagree on HRS_TABLE_FORMAT fall back to copying stacks.
 */
#ifndef HRSAMPLER_STEP_H
#define HRSAMPLER_STEP_H

#include <linux/types.h>
#ifndef __KERNEL__
#include <stdbool.h>
#include <sys/cdefs.h>
#endif

#define HRS_TABLE_FORMAT 2

/* The frame address (CFA) is the caller's stack pointer; the return address lies just below it. */
enum hrs_rule_kind {
	HRS_RULE_SP, /* CFA = sp + cfa_offset */
	HRS_RULE_BP, /* CFA = bp + cfa_offset */
	HRS_RULE_ASSUMED_BP, /* the same, in a runtime's own code that has no unwind information */
	HRS_RULE_OTHER_STACK, /* the same, but the code has switched stacks, so sp need not rise */
	HRS_RULE_SAVED_SP, /* CFA = a word of the frame + a constant; see hrs_saved_sp_rule() */
	HRS_RULE_LINKED_SP, /* the same, but the word is the address of that value */
	HRS_RULE_INTERRUPTING, /* like SP, but the caller was interrupted, so its pc is exact */
	HRS_RULE_SIGNAL, /* sp points at a ucontext */
	HRS_RULE_ROOT,
	HRS_RULE_NONE, /* no unwind information */
	HRS_RULE_COMPLEX, /* needs more than sp and bp */
	HRS_RULE_BY_REGISTER, /* CFA = some other register + cfa_offset, maybe on another stack */
	HRS_RULE_GO_SYSTEM, /* like SP, from where the thread's goroutine left its own stack */
	HRS_RULE_GO_GROWTH, /* the caller is where that goroutine stopped */
	HRS_RULE_GO_CALLBACK, /* on the goroutine's stack, called from the thread's */
	HRS_RULE_BEYOND_ROOT, /* where a coroutine's entry would return to, which is no frame */
	HRS_RULE_KINDS,
	/* No table has this. */
	HRS_RULE_GENERATED =
		HRS_RULE_KINDS, /* frame pointers, for as long as nothing gainsays them */
};

struct hrs_rule {
	__u32 cfa_offset;
	__s16 bp_offset; /* where the caller's bp is saved, from the CFA; 0 if bp is unchanged */
	__u16 kind;
};

/* A rule holds from its offset in the file up to the next row's. */
struct hrs_row {
	__u32 offset;
	__u32 rule; /* from the top: 20 bits of CFA words, 8 of words down to bp, 4 of kind */
};

#define HRS_MAX_CFA_OFFSET (0xfffff * 8)
#define HRS_MIN_BP_OFFSET (-0xff * 8)

/* The offsets must be whole words within the limits above. */
static inline __u32 hrs_rule_pack(struct hrs_rule rule)
{
	return rule.cfa_offset / 8 << 12 | (__u32)(-rule.bp_offset / 8) << 4 | rule.kind;
}

static inline struct hrs_rule hrs_rule_unpack(__u32 packed)
{
	return (struct hrs_rule){
		.cfa_offset = (packed >> 12) * 8,
		.bp_offset = (__s16)(-8 * (int)(packed >> 4 & 0xff)),
		.kind = packed & 0xf,
	};
}

static inline struct hrs_rule hrs_frame_pointer_rule(void)
{
	return (struct hrs_rule){ .cfa_offset = 16, .bp_offset = -16, .kind = HRS_RULE_BP };
}

/* Code in the last frame of a function may use this much below the stack pointer. */
#define HRS_RED_ZONE 128
#define HRS_SAVED_SP_ADDEND_BITS 9

/* Both are whole words, and share cfa_offset. Beyond its range, the result is HRS_RULE_COMPLEX. */
static inline struct hrs_rule hrs_saved_sp_rule(enum hrs_rule_kind kind, __u64 slot, __u64 addend)
{
	slot += HRS_RED_ZONE;
	if (slot % 8 || slot / 8 > HRS_MAX_CFA_OFFSET >> HRS_SAVED_SP_ADDEND_BITS || addend % 8 ||
	    addend >> HRS_SAVED_SP_ADDEND_BITS)
		return (struct hrs_rule){ .kind = HRS_RULE_COMPLEX };
	return (struct hrs_rule){ .cfa_offset = slot / 8 << HRS_SAVED_SP_ADDEND_BITS | addend,
				  .kind = kind };
}

/* The step relies on this: in particular, an SP rule always raises the stack pointer. */
static inline bool hrs_rows_are_valid(const struct hrs_row *rows, __u32 count)
{
	for (__u32 i = 0; i < count; i++) {
		__u32 kind = rows[i].rule & 0xf;

		if (kind >= HRS_RULE_KINDS || (kind == HRS_RULE_SP && !(rows[i].rule >> 12)))
			return false;
		if (i && rows[i].offset <= rows[i - 1].offset)
			return false;
	}
	return true;
}

static inline struct hrs_rule hrs_rows_find(const struct hrs_row *rows, __u32 count, __u64 offset)
{
	if (!count || offset < rows->offset || offset >> 32)
		return (struct hrs_rule){ .kind = HRS_RULE_NONE };
	while (count > 1) {
		__u32 half = count / 2;

		if (rows[half].offset <= offset)
			rows += half;
		count -= half;
	}
	return hrs_rule_unpack(rows->rule);
}

struct hrs_frame {
	__u64 pc; /* inside an instruction: 1 less than a return address */
	__u64 sp;
	__u64 bp;
};

enum hrs_step {
	HRS_STEP_CALLER,
	HRS_STEP_INTERRUPTED, /* a caller whose pc is exact */
	HRS_STEP_BY_RULE, /* the rule's kind says why there is no caller */
	HRS_STEP_BAD_STACK,
};

/* The step reads up to this far below a stack pointer. */
#define HRS_STACK_MARGIN 4096
/* And this far above. Without ASLR, the outermost frame is not much further from the last address. */
#define HRS_STACK_REACH 256

enum hrs_ucontext_offset {
	HRS_UCONTEXT_BP = 120,
	HRS_UCONTEXT_SP = 160,
	HRS_UCONTEXT_PC = 168,
};

typedef bool hrs_read_word(const void *memory, __u64 address, __u64 *word);

static __always_inline bool hrs_sp_is_valid(__u64 sp, __u64 limit)
{
	return sp >= HRS_STACK_MARGIN && sp <= limit;
}

/* 0 if it is past the limit. No branch, which a target could train to speculate on kernel memory. */
static __always_inline __u64 hrs_confine(__u64 address, __u64 limit)
{
	__asm__("" : "+r"(address));
	return address & ~(__u64)((__s64)(address | (limit - address)) >> 63);
}

/* A frame address that is not above sp must be far enough below it to be on another stack. */
static __always_inline bool hrs_is_on_some_stack(__u64 cfa, __u64 sp)
{
	return cfa >= HRS_STACK_MARGIN && (cfa > sp || sp - cfa > HRS_STACK_MARGIN);
}

/* The last part of a step. The frame address must be at least HRS_STACK_MARGIN, or above sp. */
static __always_inline enum hrs_step hrs_step_to(struct hrs_frame *frame, __u64 cfa,
						 __s16 bp_offset, __u64 limit, hrs_read_word read,
						 const void *memory)
{
	if (cfa > limit || !read(memory, cfa - 8, &frame->pc))
		return HRS_STEP_BAD_STACK;
	if (bp_offset && !read(memory, cfa + bp_offset, &frame->bp))
		return HRS_STEP_BAD_STACK;
	frame->pc--;
	frame->sp = cfa;
	return HRS_STEP_CALLER;
}

static __always_inline enum hrs_step hrs_step_by_bp(struct hrs_frame *frame, __u64 limit,
						    hrs_read_word read, const void *memory)
{
	__u64 cfa = hrs_confine(frame->bp + 16, limit);

	return cfa > frame->sp ? hrs_step_to(frame, cfa, -16, limit, read, memory) :
				 HRS_STEP_BAD_STACK;
}

/*
 * Turns a frame, whose sp must be valid, into its caller's. No read goes further than
 * HRS_STACK_REACH past the limit. The module inlines all of this, its reader too, into a
 * user-access window, in which nothing may be called.
 */
static __always_inline enum hrs_step hrs_step(struct hrs_frame *frame, const struct hrs_rule *rule,
					      __u64 limit, hrs_read_word read, const void *memory)
{
	__u64 cfa;

	if (__builtin_expect(rule->kind == HRS_RULE_SP, 1)) {
		cfa = frame->sp + rule->cfa_offset;
	} else if (rule->kind == HRS_RULE_BP) {
		cfa = hrs_confine(frame->bp + rule->cfa_offset, limit);
		if (cfa <= frame->sp && !hrs_is_on_some_stack(cfa, frame->sp))
			return HRS_STEP_BAD_STACK;
	} else if (rule->kind >= HRS_RULE_ROOT) {
		return HRS_STEP_BY_RULE;
	} else if (rule->kind == HRS_RULE_ASSUMED_BP) {
		return hrs_step_by_bp(frame, limit, read, memory);
	} else if (rule->kind == HRS_RULE_OTHER_STACK) {
		cfa = hrs_confine(frame->bp + rule->cfa_offset, limit);
		if (cfa < HRS_STACK_MARGIN)
			return HRS_STEP_BAD_STACK;
	} else if (rule->kind == HRS_RULE_INTERRUPTING) {
		cfa = hrs_confine(frame->sp + rule->cfa_offset, limit);
		if (cfa <= frame->sp || hrs_step_to(frame, cfa, rule->bp_offset, limit, read,
						    memory) != HRS_STEP_CALLER)
			return HRS_STEP_BAD_STACK;
		frame->pc++;
		return HRS_STEP_INTERRUPTED;
	} else if (rule->kind == HRS_RULE_SIGNAL) {
		/* The interrupted code may be on another stack. */
		if (!read(memory, frame->sp + HRS_UCONTEXT_PC, &frame->pc) ||
		    !read(memory, frame->sp + HRS_UCONTEXT_BP, &frame->bp) ||
		    !read(memory, frame->sp + HRS_UCONTEXT_SP, &frame->sp))
			return HRS_STEP_BAD_STACK;
		frame->sp = hrs_confine(frame->sp, limit);
		return hrs_sp_is_valid(frame->sp, limit) ? HRS_STEP_INTERRUPTED :
							   HRS_STEP_BAD_STACK;
	} else {
		__u64 slot =
			(__u64)(rule->cfa_offset >> HRS_SAVED_SP_ADDEND_BITS) * 8 - HRS_RED_ZONE;

		if (!read(memory, hrs_confine(frame->sp + slot, limit), &cfa) ||
		    (rule->kind == HRS_RULE_LINKED_SP &&
		     !read(memory, hrs_confine(cfa, limit), &cfa)))
			return HRS_STEP_BAD_STACK;
		cfa = hrs_confine(cfa + rule->cfa_offset % (1 << HRS_SAVED_SP_ADDEND_BITS), limit);
		if (cfa < HRS_STACK_MARGIN || cfa == frame->sp)
			return HRS_STEP_BAD_STACK;
	}
	return hrs_step_to(frame, cfa, rule->bp_offset, limit, read, memory);
}

/* Where a thread's goroutine left its own stack for the thread's. */
struct hrs_goroutine {
	__u64 sp; /* 0 if the thread has no goroutine */
	__u64 pc;
	bool is_known;
};

static inline bool hrs_rule_is_gos(__u16 kind)
{
	return kind >= HRS_RULE_GO_SYSTEM && kind <= HRS_RULE_GO_CALLBACK;
}

/* The step for Go's switches of stack. HRS_STEP_BY_RULE means that the frame is a root. */
static inline enum hrs_step hrs_step_in_go(struct hrs_frame *frame, const struct hrs_rule *rule,
					   struct hrs_goroutine *goroutine, __u64 limit,
					   hrs_read_word read, const void *memory)
{
	__u64 sp = hrs_confine(goroutine->sp, limit), cfa = sp + rule->cfa_offset;

	if (rule->kind == HRS_RULE_GO_GROWTH) {
		/* The scheduler has put the goroutine aside. */
		if (goroutine->is_known && !goroutine->sp)
			return HRS_STEP_BY_RULE;
		*frame = (struct hrs_frame){ .pc = goroutine->pc - 1, .sp = sp };
		return hrs_sp_is_valid(sp, limit) ? HRS_STEP_CALLER : HRS_STEP_BAD_STACK;
	}
	/* A callback's frame lies right below those that called C, even if the stack has moved. */
	if (rule->kind == HRS_RULE_GO_CALLBACK)
		*goroutine = (struct hrs_goroutine){ frame->sp + rule->cfa_offset, 0, true };
	if (rule->kind == HRS_RULE_GO_CALLBACK || (!goroutine->is_known && rule->bp_offset))
		cfa = frame->bp + 16;
	else if (!sp)
		return HRS_STEP_BAD_STACK;
	cfa = hrs_confine(cfa, limit);
	return cfa < HRS_STACK_MARGIN ?
		       HRS_STEP_BAD_STACK :
		       hrs_step_to(frame, cfa, rule->bp_offset, limit, read, memory);
}

#endif
