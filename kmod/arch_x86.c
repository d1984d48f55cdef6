// SPDX-License-Identifier: GPL-2.0-only
#include <linux/uaccess.h>

#include "arch.h"
#include "compat.h"

void hrs_arch_user_registers(const struct pt_regs *regs, u64 values[HRS_NR_REGISTERS])
{
	const u64 by_dwarf_number[HRS_NR_REGISTERS] = {
		regs->ax,  regs->dx,  regs->cx,	 regs->bx,  regs->si,  regs->di,
		regs->bp,  regs->sp,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, regs->ip,
	};

	memcpy(values, by_dwarf_number, sizeof(by_dwarf_number));
}

int hrs_arch_syscall(struct pt_regs *user_regs, u64 arguments[2])
{
	int number = user_regs->orig_ax;

	arguments[0] = user_regs->di;
	arguments[1] = user_regs->si;
	/* Interrupts and exceptions leave -1 there. */
	return user_64bit_mode(user_regs) && number >= 0 ? number : -1;
}

unsigned long hrs_arch_read_user(void *to, u64 address, unsigned long size)
{
	return size - copy_from_user_nmi(to, u64_to_user_ptr(address), size);
}
