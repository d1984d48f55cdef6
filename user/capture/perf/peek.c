// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/peek.h"

#include <sys/uio.h>

#include "process/thread_stat.h"

static bool read_state(u32 tid, struct raw_wait *wait, struct thread_stat *stat)
{
	if (!thread_read_stat(tid, stat) || stat->state == 'R')
		return false;
	if (stat->state == 'D' || stat->state == 'I')
		wait->flags |= WAIT_UNINTERRUPTIBLE | (stat->state == 'I' ? WAIT_IDLE : 0);
	if (stat->state == 'T' || stat->state == 't')
		wait->flags |= WAIT_STOPPED;
	return true;
}

bool peek_wait(u32 tid, struct raw_wait *wait, u64 *sp, u64 *pc)
{
	return read_state(tid, wait, &(struct thread_stat){ 0 }) &&
	       blocked_read_call(tid, &wait->call, sp, pc);
}

/* A line is "[<0>] name+0x1c/0x90". Namesakes share an address, which then may not take the offset. */
static u64 address_in_line(struct kallsyms *symbols, char *line)
{
	char *name = strchr(line, ' '), *plus = strchr(line, '+');
	struct kernel_symbol symbol;
	u64 start, address;

	if (!name || !plus)
		return 0;
	*plus = '\0';
	start = kallsyms_address_of(symbols, name + 1);
	address = start + strtoull(plus + 1, NULL, 16) - 1;
	if (start && kallsyms_find(symbols, address, 0, NULL, &symbol) && symbol.address == start)
		return address;
	return start;
}

/* Only root may read this. */
static void read_kernel_stack(u32 tid, struct kallsyms *symbols, struct taken_stack *stack)
{
	char text[8192], *rest;

	if (!symbols || !thread_read_file(tid, "stack", text, sizeof(text)))
		return;
	for (char *line = strtok_r(text, "\n", &rest); line && stack->nr_kernel < MAX_KERNEL_DEPTH;
	     line = strtok_r(NULL, "\n", &rest)) {
		u64 address = address_in_line(symbols, line);

		if (address)
			stack->kernel[stack->nr_kernel++] = address;
		else
			stack->flags |= RAW_KERNEL_CUT;
	}
}

bool peek_stack(u32 tid, struct kallsyms *symbols, struct raw_wait *wait, struct kept_stack *stack)
{
	struct taken_stack taken = { .unknown_registers = ~(1U << DWARF_SP | 1U << DWARF_PC) };
	u64 *sp = &taken.registers[DWARF_SP], *pc = &taken.registers[DWARF_PC];
	u8 bytes[LARGEST_COPY];
	struct thread_stat stat;
	ssize_t size;

	if (!read_state(tid, wait, &stat) ||
	    (!stat.is_kernel && !blocked_read_call(tid, &wait->call, sp, pc)))
		return false;
	read_kernel_stack(tid, symbols, &taken);
	if (!*pc) {
		wait->call.number = -1;
		stack_keep(stack, &taken);
		return taken.nr_kernel;
	}
	size = process_vm_readv((pid_t)tid, &(struct iovec){ bytes, sizeof(bytes) }, 1,
				/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
				&(struct iovec){ (void *)*sp, sizeof(bytes) }, 1, 0);
	taken.user_stack = RAW_USER_NO_TABLE;
	taken.bytes = bytes;
	taken.size = size > 0 ? size & ~7 : 0;
	stack_keep(stack, &taken);
	return true;
}
