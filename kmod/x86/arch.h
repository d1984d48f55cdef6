/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef HRS_ARCH_H
#define HRS_ARCH_H

#include <linux/mm_types.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/tsc.h>

#include <hrsampler/device.h>
#include <hrsampler/x86/step.h>

static inline void hrs_arch_user_registers(const struct pt_regs *regs, const struct hrs_frame *leaf,
					   u64 *values)
{
	const u64 by_dwarf_number[HRS_NR_REGISTERS] = {
		regs->ax,  regs->dx,  regs->cx,	 regs->bx,  regs->si,  regs->di,
		regs->bp,  leaf->sp,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, leaf->pc,
	};

	memcpy(values, by_dwarf_number, sizeof(by_dwarf_number));
}

/* Of the current task, in user space. */
static inline u64 hrs_arch_loop_register(void)
{
	return current_pt_regs()->r15;
}

#define HRS_NR_CALLEE_SAVED 5

/* The DWARF numbers of r15 to r12, and rbx. */
static inline int hrs_arch_callee_saved(int index)
{
	return index < HRS_NR_CALLEE_SAVED - 1 ? 15 - index : 3;
}

static inline int hrs_arch_syscall(struct pt_regs *user_regs, struct hrs_wait *wait)
{
	int number = user_regs->orig_ax;

	wait->arguments[0] = user_regs->di;
	wait->arguments[1] = user_regs->si;
	wait->more_arguments[0] = user_regs->dx;
	wait->more_arguments[1] = user_regs->r10;
	wait->more_arguments[2] = user_regs->r8;
	/* Interrupts and exceptions leave -1 there. */
	return user_64bit_mode(user_regs) && number >= 0 ? number : -1;
}

/* Returns how many bytes were read before the first fault. */
static inline unsigned long hrs_arch_read_user(void *to, u64 address, unsigned long size)
{
	return size - copy_from_user_nmi(to, u64_to_user_ptr(address), size);
}

/* After a user_access_end(), for a range that user_access_begin() has allowed. */
static __always_inline void hrs_arch_reopen_user_access(void)
{
	__uaccess_begin_nospec();
}

/* The caller must have opened a user-access window. */
static __always_inline bool hrs_arch_read_user_word(const u64 __user *from, u64 *word)
{
	unsafe_get_user(*word, from, fault);
	return true;
fault:
	return false;
}

/*
 * So must the callers of the next two. A fault gives 0, is counted and sets the flag. That saves the
 * test that unsafe_get_user() needs after each read, with compilers whose asm goto has no outputs.
 */
static __always_inline u64 hrs_arch_peek_user(const u64 __user *from, u32 *faults, bool *failed)
{
	u64 word;

	asm volatile("1: movq %3, %0\n\t"
		     "jmp 3f\n"
		     "2: incl %1\n\t"
		     "movb $1, %2\n\t"
		     "xorl %k0, %k0\n"
		     "3:\n" _ASM_EXTABLE_UA(1b, 2b)
		     : "=r"(word), "+m"(*faults), "+m"(*failed)
		     : "m"(*(const u64 __force *)from)
		     : "cc");
	return word;
}

/* Returns how many words were read before the first fault. */
static __always_inline u64 hrs_arch_read_user_words(u64 *to, const void __user *from, u64 words)
{
	u64 left = words;

	asm volatile("1: rep movsq\n2:\n" _ASM_EXTABLE_UA(1b, 2b)
		     : "+c"(left), "+D"(to), "+S"(from)
		     :
		     : "memory");
	return words - left;
}

/* The lesser of the two. No branch, which a target could train to speculate on kernel memory. */
static __always_inline u64 hrs_arch_at_most(u64 address, u64 limit)
{
	asm("cmp %1, %0\n\tcmova %1, %0" : "+r"(address) : "rm"(limit) : "cc");
	return address;
}

/* EFI calls run on page tables of their own, with interrupts on. */
static inline bool hrs_arch_memory_is_loaded(const struct mm_struct *mm)
{
	return __va(read_cr3_pa()) == mm->pgd;
}

static inline struct hrs_frame hrs_arch_user_frame(const struct pt_regs *regs)
{
	return (struct hrs_frame){ .pc = regs->ip, .sp = regs->sp, .bp = regs->bp };
}

static inline bool hrs_arch_is_at(const struct pt_regs *regs, struct hrs_frame frame)
{
	return regs->ip == frame.pc && regs->sp == frame.sp && regs->bp == frame.bp;
}

static inline u64 hrs_arch_thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

/* Both halves of the product, xored. The compiler takes a 128-bit one through the stack. */
static __always_inline u64 hrs_arch_folded_product(u64 a, u64 b)
{
	u64 high;

	asm("mulq %2" : "+a"(a), "=d"(high) : "rm"(b));
	return a ^ high;
}

/* Returns 0 unless the cycle counter runs at a steady rate, through idle states too. */
static inline u64 hrs_arch_cycles_khz(void)
{
	return check_tsc_unstable() ? 0 : tsc_khz;
}

static __always_inline u64 hrs_arch_cycles(void)
{
	return rdtsc();
}

static inline u64 hrs_arch_vdso(const struct mm_struct *mm)
{
	return (unsigned long)mm->context.vdso;
}

#endif
