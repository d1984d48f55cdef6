// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stepper [-a MS] [-n STEPS] [-s] [-v] COMMAND...
 *
 * Runs a program one instruction at a time, from when it stops itself or after MS, until it stops
 * again or ends. Its calls and returns give the true stack, against which each unwinding is judged.
 * With -s the copy has the stack alone, and no code. -v lists each step that is not whole and right.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/binary.h"
#include "process/procfs.h"
#include "unwind/unwinder.h"

#define MAX_DEPTH 512
#define CODE_BEFORE 128
#define CS_32_BIT 0x23

struct target {
	pid_t pid;
	int memory;
	struct binaries *binaries;
	struct processes processes;
	struct address_space *space;
	struct unwinder *unwinder;
	u64 registers[NR_REGISTERS];
	bool is_32_bit, has_code, is_verbose;

	/* From the root. The slots of the frames that were there at the start are not known. */
	struct {
		u64 address, slot;
	} calls[MAX_DEPTH];
	u32 depth;

	u64 frames[MAX_DEPTH];
	struct code_range *ranges[MAX_DEPTH];
	struct unwound unwound;
};

static void note_mapping(void *context, const struct mapping_report *report)
{
	struct target *target = context;

	processes_map(&target->processes, target->pid,
		      &(struct mapping){ .start = report->start,
					 .end = report->end,
					 .offset = report->offset,
					 .until_ns = UINT64_MAX,
					 .binary = binaries_get(target->binaries, report) });
}

static void read_registers(struct target *target)
{
	struct user_regs_struct r;

	if (ptrace(PTRACE_GETREGS, target->pid, NULL, &r))
		err(2, "cannot read the registers");
	memcpy(target->registers,
	       (u64[]){ r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
			r.r11, r.r12, r.r13, r.r14, r.r15, r.rip },
	       sizeof(target->registers));
	target->is_32_bit = r.cs == CS_32_BIT;
}

static struct stack_run read_run(const struct target *target, u64 address, u8 *bytes, size_t size)
{
	ssize_t got = pread(target->memory, bytes, size, (off_t)address);

	return (struct stack_run){ address, got > 0 ? got : 0, bytes };
}

static void unwind_target(struct target *target)
{
	static u8 stack[64 << 10], code[512];
	u64 pc = target->registers[DWARF_PC];
	struct stack_copy copy = { .registers = target->registers, .is_32_bit = target->is_32_bit };
	struct unwind_state state;

	copy.runs[0] =
		read_run(target, target->registers[DWARF_SP] - HRS_RED_ZONE, stack, sizeof(stack));
	copy.nr_runs = copy.runs[0].size >= sizeof(u64);
	if (target->has_code)
		copy.code = read_run(target, max_u64(pc - CODE_BEFORE, pc & -4096ULL), code,
				     sizeof(code));
	target->unwound =
		(struct unwound){ target->frames, target->ranges, .max_depth = MAX_DEPTH };
	unwind_state_init(&state, &copy);
	unwind(target->unwinder, &state, target->space, 1, &target->unwound);
}

/* A stack that is cut must be right as far as it goes. */
static bool is_right(const struct target *target)
{
	const struct unwound *unwound = &target->unwound;
	u32 callers = unwound->depth - 1;

	if (callers > target->depth || (unwound->is_whole && callers != target->depth))
		return false;
	for (u32 i = 1; i <= callers; i++) {
		if (unwound->frames[i] + 1 != target->calls[target->depth - i].address)
			return false;
	}
	return true;
}

static void follow_step(struct target *target, u64 old_pc, u64 old_sp)
{
	u64 pc = target->registers[DWARF_PC], sp = target->registers[DWARF_SP], top = 0;
	u8 word = target->is_32_bit ? 4 : 8;

	if (sp == old_sp - word && read_run(target, sp, (u8 *)&top, word).size && top != pc &&
	    top - old_pc - 2 < 8 && target->depth < MAX_DEPTH) {
		target->calls[target->depth].address = top;
		target->calls[target->depth++].slot = sp;
		return;
	}
	if (target->depth && sp > old_sp && pc == target->calls[target->depth - 1].address) {
		target->depth--;
		return;
	}
	/* An exception leaves several frames at once. */
	while (target->depth && target->calls[target->depth - 1].slot < sp)
		target->depth--;
}

static void show(const struct target *target, const char *verdict)
{
	printf("%s", verdict);
	for (u32 i = 0; i < min_u64(target->unwound.depth, 3); i++) {
		const struct code_range *range = target->ranges[i];

		if (range && range->mapping.binary)
			printf(" %s+%lx", basename(range->mapping.binary->dso.path),
			       target->frames[i] - range->mapping.start + range->mapping.offset);
		else
			printf(" %lx", target->frames[i]);
	}
	putchar('\n');
}

static int await_stop(pid_t pid)
{
	int status;

	return waitpid(pid, &status, 0) == pid && WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
}

static void start(struct target *target, char **command, long after_ms)
{
	char path[32];

	target->pid = fork();
	if (!target->pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(command[0], command);
		err(2, "%s", command[0]);
	}
	if (await_stop(target->pid) != SIGTRAP ||
	    ptrace(PTRACE_SETOPTIONS, target->pid, NULL, PTRACE_O_EXITKILL) ||
	    ptrace(PTRACE_CONT, target->pid, NULL, NULL))
		errx(2, "cannot trace %s", command[0]);
	if (after_ms) {
		usleep(after_ms * 1000);
		kill(target->pid, SIGSTOP);
	}
	if (await_stop(target->pid) != SIGSTOP)
		errx(2, "%s did not stop", command[0]);
	snprintf(path, sizeof(path), "/proc/%d/mem", target->pid);
	target->memory = open(path, O_RDONLY | O_CLOEXEC);
	target->binaries = binaries_create();
	target->unwinder = unwinder_create();
	target->space = processes_begin(&target->processes, target->pid, 0);
	procfs_read_mappings(target->pid, note_mapping, target);

	read_registers(target);
	unwind_target(target);
	if (!target->unwound.is_whole) {
		show(target, "cut");
		errx(1, "the first stack is cut");
	}
	for (u32 i = target->unwound.depth; --i; target->depth++) {
		target->calls[target->depth].address = target->frames[i] + 1;
		target->calls[target->depth].slot = UINT64_MAX;
	}
}

int main(int argc, char **argv)
{
	static struct target target = { .has_code = true };
	long after_ms = 0, limit = 1000000, steps, whole = 0, wrong = 0;

	for (int option; (option = getopt(argc, argv, "+a:n:vs")) != -1;) {
		if (option == 'a')
			after_ms = strtol(optarg, NULL, 10);
		else if (option == 'n')
			limit = strtol(optarg, NULL, 10);
		else if (option == 's')
			target.has_code = false;
		else if (option == 'v')
			target.is_verbose = true;
		else
			return 2;
	}
	if (optind == argc)
		errx(2, "no command");
	start(&target, argv + optind, after_ms);
	for (steps = 0; steps < limit; steps++) {
		u64 pc = target.registers[DWARF_PC], sp = target.registers[DWARF_SP];

		if (ptrace(PTRACE_SINGLESTEP, target.pid, NULL, NULL) ||
		    await_stop(target.pid) != SIGTRAP)
			break;
		read_registers(&target);
		follow_step(&target, pc, sp);
		unwind_target(&target);
		wrong += !is_right(&target);
		whole += is_right(&target) && target.unwound.is_whole;
		if (target.is_verbose && !(is_right(&target) && target.unwound.is_whole))
			show(&target, is_right(&target)	      ? "cut" :
				      target.unwound.is_whole ? "false" :
								"stray");
	}
	printf("steps %ld\nwhole %ld\nwrong %ld\n", steps, whole, wrong);
	return 0;
}
