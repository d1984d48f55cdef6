// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Where libunwind has no rule, it guesses by the frame pointer, and so skips the caller of a leaf
 * without a frame. It is not asked there. The thread runs on instead, one instruction at a time, and
 * its returns show its callers.
 */
#include "witness.h"

#include <libunwind-ptrace.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#define MAX_STEPS 1000
#define MAX_CALLS 32
#define WRAPPER_STEPS 4
#define FIRST_RESTART 512 /* the kernel's ERESTARTSYS */
/* Anything further from sp may be on another stack, and code that switches has no frame. */
#define LARGEST_FRAME 4096
#define LARGEST_FUNCTION 65536

struct witness {
	pid_t tid;
	unw_addr_space_t space;
	void *thread;
	struct user_regs_struct registers;
	bool keeps_frame_pointers, is_vm;
	int signal;
};

/* libunwind takes the innermost frame's registers from here. Its callback has no argument for them. */
static struct user_regs_struct innermost;

static int read_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
			 void *thread)
{
	if (number != UNW_X86_64_RIP && number != UNW_X86_64_RSP && number != UNW_X86_64_RBP)
		return _UPT_access_reg(space, number, value, write, thread);
	*value = number == UNW_X86_64_RIP ? innermost.rip :
		 number == UNW_X86_64_RSP ? innermost.rsp :
					    innermost.rbp;
	return 0;
}

static uint64_t peek(const struct witness *witness, uint64_t address)
{
	return ptrace(PTRACE_PEEKDATA, witness->tid, address, 0);
}

static bool has_rule(const struct witness *witness, uint64_t address)
{
	unw_proc_info_t function;

	return !unw_get_proc_info_by_ip(witness->space, address, &function, witness->thread) &&
	       address >= function.start_ip && address < function.end_ip;
}

/* libunwind's own step by the frame pointer loses sp, which the rules further out need. */
static bool follow_frame_pointer(const struct witness *witness, unw_cursor_t *cursor)
{
	unw_word_t bp, sp;

	if (unw_get_reg(cursor, UNW_X86_64_RBP, &bp) || unw_get_reg(cursor, UNW_REG_SP, &sp) ||
	    bp - sp > LARGEST_FRAME)
		return false;
	innermost.rip = peek(witness, bp + 8) - 1;
	innermost.rsp = bp + 16;
	innermost.rbp = peek(witness, bp);
	return !unw_init_remote(cursor, witness->space, witness->thread);
}

/* Whether the call that returns to there is a direct one, to code that is nowhere near pc. */
static bool calls_elsewhere(const struct witness *witness, uint64_t return_address, uint64_t pc)
{
	uint64_t code = peek(witness, return_address - 5);

	return (uint8_t)code == 0xe8 &&
	       pc - (return_address + (int32_t)(code >> 8)) > LARGEST_FUNCTION;
}

/* Code that switches stacks poses as a signal frame, but has a return address where a call puts it. */
static bool was_interrupted(const struct witness *witness, unw_cursor_t *cursor, uint64_t pc)
{
	unw_word_t sp;

	return unw_is_signal_frame(cursor) > 0 && !unw_get_reg(cursor, UNW_REG_SP, &sp) &&
	       peek(witness, sp - 8) != pc;
}

/* Adds the callers of the function that is running now. */
static void add_callers(const struct witness *witness, struct stack *stack)
{
	unw_word_t pc = witness->registers.rip;
	bool came_by_rule = false;
	unw_cursor_t cursor;

	innermost = witness->registers;
	if (unw_init_remote(&cursor, witness->space, witness->thread))
		return;
	while (stack->depth < MAX_DEPTH) {
		if (has_rule(witness, pc)) {
			int step = unw_step(&cursor);

			stack->has_ended = !step;
			if (step <= 0 || unw_get_reg(&cursor, UNW_REG_IP, &pc))
				return;
			pc -= !was_interrupted(witness, &cursor, pc);
			came_by_rule = true;
		} else if (witness->keeps_frame_pointers &&
			   follow_frame_pointer(witness, &cursor)) {
			/* Go's stub that calls C has no frame, so bp would skip its caller. */
			if (came_by_rule && !witness->is_vm &&
			    calls_elsewhere(witness, innermost.rip + 1, pc))
				return;
			pc = innermost.rip;
			came_by_rule = false;
		} else {
			return;
		}
		stack->frames[stack->depth++] = pc;
	}
}

enum event {
	WENT_ON,
	CALLED,
	RETURNED,
	WAS_LOST,
};

static enum event step(struct witness *witness)
{
	struct user_regs_struct *now = &witness->registers, before = *now;
	uint64_t code = peek(witness, before.rip);
	int status;

	/* A system call may block, and so may one that is to be restarted. */
	if ((uint16_t)code == 0x050f ||
	    ((int)before.orig_rax >= 0 && -before.rax - FIRST_RESTART < 8) ||
	    ptrace(PTRACE_SINGLESTEP, witness->tid, 0, 0) ||
	    waitpid(witness->tid, &status, __WALL) != witness->tid || !WIFSTOPPED(status))
		return WAS_LOST;
	/* A signal waits for the end. Go sends one to any thread that is as slow as this. */
	if (WSTOPSIG(status) != SIGTRAP) {
		witness->signal = WSTOPSIG(status);
		return witness->signal == SIGURG ? WENT_ON : WAS_LOST;
	}
	if (ptrace(PTRACE_GETREGS, witness->tid, 0, now))
		return WAS_LOST;
	if ((uint8_t)code == 0xc3 || (uint8_t)code == 0xc2 || (uint16_t)code == 0xc3f3)
		return RETURNED;
	/* Only a call pushes the address of the next instruction and goes elsewhere. */
	if (now->rsp == before.rsp - 8 && peek(witness, now->rsp) - before.rip < 16 &&
	    peek(witness, now->rsp) != now->rip)
		return CALLED;
	/* Go moves between stacks that lie side by side: mov to sp, from anything but bp. */
	if (now->rsp != before.rsp && ((code & 0xfff8) == 0x8948 || (code & 0xfff8) == 0x8b48) &&
	    (code & 0xffffff) != 0xec8948 && (code & 0xffffff) != 0xe58b48 &&
	    witness->keeps_frame_pointers)
		return WAS_LOST;
	return now->rsp - before.rsp + LARGEST_FRAME > 2UL * LARGEST_FRAME ? WAS_LOST : WENT_ON;
}

/* A small wrapper may have no frame around its call, but then it returns right after. */
static void leave_wrappers(struct witness *witness, struct stack *stack)
{
	struct user_regs_struct after_call = witness->registers;

	for (int left = WRAPPER_STEPS;
	     left && stack->depth < MAX_CALLS && !has_rule(witness, after_call.rip); left--) {
		enum event event = step(witness);

		if (event == RETURNED) {
			after_call = witness->registers;
			stack->frames[stack->depth++] = after_call.rip - 1;
			left = WRAPPER_STEPS;
		} else if (event != WENT_ON) {
			break;
		}
	}
	witness->registers = after_call;
}

/*
 * Runs until the innermost function has a rule, and adds the callers to which it returns meanwhile.
 * A function that keeps a frame pointer is sure to have set it where a call returns to.
 */
static bool run_to_known_frame(struct witness *witness, struct stack *stack)
{
	uint64_t calls[MAX_CALLS];
	uint32_t nr_calls = 0;

	for (int left = MAX_STEPS; left; left--) {
		enum event event = step(witness);
		uint64_t pc = witness->registers.rip;

		if (event == WAS_LOST || (event == CALLED && nr_calls == MAX_CALLS))
			return false;
		if (event == CALLED)
			calls[nr_calls++] = peek(witness, witness->registers.rsp);
		if (event != RETURNED)
			continue;
		if (!nr_calls)
			stack->frames[stack->depth++] = pc - 1;
		else if (calls[--nr_calls] != pc)
			return false;
		if (!nr_calls && (witness->keeps_frame_pointers || has_rule(witness, pc))) {
			leave_wrappers(witness, stack);
			return true;
		}
	}
	return !nr_calls && has_rule(witness, witness->registers.rip);
}

int witness_stack(pid_t tid, enum bare_code bare, struct stack *stack)
{
	unw_accessors_t accessors = _UPT_accessors;
	struct witness witness = { tid, .thread = _UPT_create(tid),
				   .keeps_frame_pointers = bare != BARE_UNKNOWN,
				   .is_vm = bare == BARE_VM };

	accessors.access_reg = read_register;
	witness.space = unw_create_addr_space(&accessors, 0);
	*stack = (struct stack){ 0 };
	if (!ptrace(PTRACE_GETREGS, tid, 0, &witness.registers)) {
		stack->frames[stack->depth++] = witness.registers.rip;
		if (has_rule(&witness, witness.registers.rip) ||
		    (bare != BARE_VM && run_to_known_frame(&witness, stack)))
			add_callers(&witness, stack);
	}
	_UPT_destroy(witness.thread);
	unw_destroy_addr_space(witness.space);
	return witness.signal;
}
