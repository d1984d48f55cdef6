// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: judge PID STOPS
 *
 * Stops a running thread of the process or its descendants so many times. Each time, libunwind
 * unwinds it through ptrace, and our unwinder a copy of its stack. The counts go to standard output
 * as JSON, and the stacks that differ to standard error.
 */
#include <err.h>
#include <glob.h>
#include <libunwind-ptrace.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/binary.h"
#include "process/procfs.h"
#include "unwind/unwinder.h"

#define MAX_DEPTH 2048
#define PAGE 4096
#define COPIED_PAGES 64
#define RED_ZONE 128
#define PATIENCE_NS (120 * NS_PER_SEC)

/* As in a sample, a caller is 1 less than its return address. */
struct stack {
	u64 frames[MAX_DEPTH];
	u32 depth;
	bool has_ended; /* at what its unwinder takes for the root */
	bool is_guessed; /* libunwind had no rule for some frame, and tried the frame pointer */
};

static struct binaries *binaries;
static struct processes processes;
static struct unwinder *unwinder;
static u32 stops, whole, agree, differ, guessed;

static bool is_running(const char *stat_path)
{
	FILE *file = fopen(stat_path, "re");
	char text[160] = "";

	if (!file)
		return false;

	const char *name_end = fgets(text, sizeof(text), file) ? strrchr(text, ')') : NULL;

	fclose(file);
	return name_end && !strncmp(name_end, ") R", 3);
}

/* Any one with equal chance, or 0. */
static pid_t pick_running_thread(u32 root)
{
	struct pid_list pids = { 0 };
	pid_t picked = 0;
	long seen = 0;

	array_push(&pids, root);
	procfs_add_descendants(&pids);
	array_for_each(pid, &pids) {
		char pattern[40];
		int length = snprintf(pattern, sizeof(pattern), "/proc/%u/task/*/stat", *pid);
		glob_t found;

		if (glob(pattern, 0, NULL, &found))
			continue;
		for (size_t i = 0; i < found.gl_pathc; i++) {
			if (is_running(found.gl_pathv[i]) && !(random() % ++seen))
				picked = (pid_t)strtol(
					found.gl_pathv[i] + length - strlen("*/stat"), NULL, 10);
		}
		globfree(&found);
	}
	array_free(&pids);
	return picked;
}

static void ask_libunwind(pid_t tid, struct stack *stack)
{
	unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
	void *thread = _UPT_create(tid);
	unw_cursor_t cursor;
	int step = unw_init_remote(&cursor, space, thread) ? -1 : 1;

	*stack = (struct stack){ 0 };
	for (bool is_exact = true; step > 0 && stack->depth < MAX_DEPTH; step = unw_step(&cursor)) {
		unw_proc_info_t function;
		unw_word_t pc;

		unw_get_reg(&cursor, UNW_REG_IP, &pc);
		is_exact |= stack->depth && unw_is_signal_frame(&cursor) > 0;
		stack->frames[stack->depth++] = pc - !is_exact;
		stack->is_guessed |=
			unw_get_proc_info_by_ip(space, pc - !is_exact, &function, thread) != 0;
		is_exact = false;
	}
	stack->has_ended = !step;
	_UPT_destroy(thread);
	unw_destroy_addr_space(space);
}

static void add_mapping(void *unused, const struct mapping_report *report)
{
	(void)unused;
	processes_map(&processes, report->pid,
		      &(struct mapping){ report->start, report->end, report->offset,
					 .binary = binaries_get(binaries, report) });
}

/* A read ends at the first page that is not there. */
static struct stack_run copy_stack(pid_t tid, u64 from)
{
	static u8 bytes[COPIED_PAGES * PAGE];
	struct iovec to = { bytes, sizeof(bytes) }, pages[COPIED_PAGES];

	for (u64 i = 0, at = from; i < COPIED_PAGES; at += pages[i++].iov_len)
		pages[i] = (struct iovec){ (void *)at, PAGE - at % PAGE };

	ssize_t size = process_vm_readv(tid, &to, 1, pages, COPIED_PAGES, 0);

	return (struct stack_run){ from, size > 0 ? size : 0, bytes };
}

static void ask_ours(pid_t tid, const struct user_regs_struct *r, struct stack *stack)
{
	static struct code_range *ranges[MAX_DEPTH];
	const u64 registers[NR_REGISTERS] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
					      r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
					      r->r12, r->r13, r->r14, r->r15, r->rip };
	struct stack_copy copy = { registers, .runs = { copy_stack(tid, r->rsp - RED_ZONE) } };
	struct unwound unwound = { stack->frames, ranges, .max_depth = MAX_DEPTH };
	struct address_space *space;
	struct unwind_state state;

	processes_free(&processes);
	space = processes_begin(&processes, tid, 0);
	procfs_read_mappings(tid, add_mapping, NULL);
	copy.nr_runs = copy.runs[0].size >= sizeof(u64);
	unwind_state_init(&state, &copy);
	unwind(unwinder, &state, space, 1, &unwound);
	stack->depth = unwound.depth;
	stack->has_ended = unwound.is_whole;
}

static void print_stack(const char *label, pid_t tid, const struct stack *stack)
{
	fprintf(stderr, "  %s:", label);
	for (u32 i = 0; i < stack->depth; i++) {
		const struct code_range *range =
			space_find_range(processes_find(&processes, tid, 1), stack->frames[i], 1);

		if (range && range->mapping.binary)
			fprintf(stderr, " %s+%#lx", basename(range->mapping.binary->dso.path),
				stack->frames[i] - range->mapping.start + range->mapping.offset);
		else
			fprintf(stderr, " %#lx", stack->frames[i]);
	}
	fputc('\n', stderr);
}

static void compare(pid_t tid, const struct stack *ours, const struct stack *theirs)
{
	stops++;
	whole += ours->has_ended;
	if (!ours->has_ended || !theirs->depth)
		return;
	/* Where it guesses, libunwind ends anywhere, or goes on beyond the root. */
	if (theirs->frames[theirs->depth - 1] != ours->frames[ours->depth - 1] &&
	    (theirs->is_guessed || !theirs->has_ended))
		return;
	if (ours->depth == theirs->depth &&
	    !memcmp(ours->frames, theirs->frames, ours->depth * sizeof(u64))) {
		agree++;
		return;
	}
	*(theirs->is_guessed ? &guessed : &differ) += 1;
	fprintf(stderr, "Stop %u differs%s:\n", stops, theirs->is_guessed ? " from a guess" : "");
	print_stack("ours", tid, ours);
	print_stack("libunwind", tid, theirs);
}

static void judge(pid_t tid)
{
	static struct stack ours, theirs;
	struct user_regs_struct registers;
	int status;

	if (ptrace(PTRACE_SEIZE, tid, 0, 0))
		return;
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	if (waitpid(tid, &status, __WALL) != tid || !WIFSTOPPED(status))
		return;
	if (!ptrace(PTRACE_GETREGS, tid, 0, &registers)) {
		ask_libunwind(tid, &theirs);
		ask_ours(tid, &registers, &ours);
		compare(tid, &ours, &theirs);
	}
	/* If a signal stopped it first, that is still to be delivered. */
	if (!ptrace(PTRACE_DETACH, tid, 0, status >> 16 ? 0 : WSTOPSIG(status)))
		return;
	/* It was killed meanwhile, and its process cannot end until we have seen that. */
	waitpid(tid, &status, __WALL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "arguments: PID STOPS");

	u32 root = strtoul(argv[1], NULL, 10), wanted = strtoul(argv[2], NULL, 10);

	binaries = binaries_create();
	unwinder = unwinder_create();
	for (u64 end_ns = monotonic_ns() + PATIENCE_NS; stops < wanted;) {
		pid_t tid = pick_running_thread(root);

		if (monotonic_ns() > end_ns)
			errx(1, "only %u stops were had; is the program idle, or ptrace forbidden?",
			     stops);
		if (tid)
			judge(tid);
		usleep(1000 + random() % 4000);
	}
	printf("{\"stops\":%u,\"whole\":%u,\"agree\":%u,\"differ\":%u,\"guessed\":%u}\n", stops,
	       whole, agree, differ, guessed);
	return 0;
}
