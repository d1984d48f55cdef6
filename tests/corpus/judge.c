// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: judge PID STOPS [frame-pointers|vm]
 *
 * Stops a running thread of the process or its descendants. Each time, our unwinder takes a copy of
 * its stack, and is compared with the witness. That goes on until both have reached the root so many
 * times, or for three times as many stops. The counts go to standard output as JSON, and the stacks
 * that differ to standard error. The last word is an enum bare_code.
 */
#include <err.h>
#include <glob.h>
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
#include "witness.h"

#define MAX_STACKS 8
#define CODE_BEFORE 128
#define CODE_BYTES 512
#define PAGE 4096
#define COPIED_PAGES 64
#define RED_ZONE 128
#define PATIENCE_NS (300 * NS_PER_SEC)

static struct binaries *binaries;
static struct processes processes;
static struct unwinder *unwinder;
static u32 stops, whole, agree, agree_in_part, differ;
static enum bare_code bare;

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

static void add_mapping(void *unused, const struct mapping_report *report)
{
	(void)unused;
	processes_map(&processes, report->pid,
		      &(struct mapping){ report->start, report->end, report->offset,
					 .binary = binaries_get(binaries, report) });
}

/* A read ends at the first page that is not there. */
static struct stack_run copy_bytes(pid_t tid, u64 from, struct iovec to)
{
	struct iovec pages[COPIED_PAGES];

	for (u64 i = 0, at = from; i < COPIED_PAGES; at += pages[i++].iov_len)
		pages[i] = (struct iovec){ (void *)at, PAGE - at % PAGE };

	ssize_t size = process_vm_readv(tid, &to, 1, pages, COPIED_PAGES, 0);

	return (struct stack_run){ from, size > 0 ? size : 0, to.iov_base };
}

static void ask_ours(pid_t tid, const struct user_regs_struct *r, struct stack *stack)
{
	static u8 stacks[MAX_STACKS][COPIED_PAGES * PAGE], code[CODE_BYTES];
	static struct code_range *ranges[MAX_DEPTH];
	const u64 registers[NR_REGISTERS] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
					      r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
					      r->r12, r->r13, r->r14, r->r15, r->rip };
	u64 from = r->rsp - RED_ZONE, code_from = max_u64(r->rip - CODE_BEFORE, r->rip & -PAGE);
	struct stack_copy copy = {
		registers, .code = copy_bytes(tid, code_from, (struct iovec){ code, sizeof(code) })
	};
	struct unwound unwound = { stack->frames, ranges, .max_depth = MAX_DEPTH };
	struct address_space *space;
	struct unwind_state state;

	processes_free(&processes);
	space = processes_begin(&processes, tid, 0);
	procfs_read_mappings(tid, add_mapping, NULL);
	/* It gets any other stack that its rules lead to. */
	do {
		struct stack_run run = copy_bytes(
			tid, from, (struct iovec){ stacks[copy.nr_runs], sizeof(*stacks) });

		if (run.size < sizeof(u64))
			break;
		copy.runs[copy.nr_runs++] = run;
		unwind_state_init(&state, &copy);
		unwind(unwinder, &state, space, 1, &unwound);
		from = state.latest_outside & -PAGE;
	} while (!unwound.is_whole && state.read_outside && copy.nr_runs < MAX_STACKS);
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

/* By a wrong rule, libunwind may end outside all code. */
static void drop_stray_frame(pid_t tid, struct stack *stack)
{
	if (!stack->depth || space_find_range(processes_find(&processes, tid, 1),
					      stack->frames[stack->depth - 1], 1))
		return;
	stack->depth--;
	stack->has_ended = false;
}

static void compare(pid_t tid, const struct stack *ours, const struct stack *theirs)
{
	u32 common = min_u64(ours->depth, theirs->depth);
	bool is_same = !memcmp(ours->frames, theirs->frames, common * sizeof(u64));

	stops++;
	whole += ours->has_ended;
	if (!ours->has_ended || common < 2)
		return;
	/* Nothing in a chain of frame pointers tells where its root is. */
	if (is_same && (ours->depth == theirs->depth || (ours->depth < theirs->depth && bare))) {
		agree++;
	} else if (is_same && theirs->depth < ours->depth && !theirs->has_ended) {
		agree_in_part++;
	} else {
		differ++;
		fprintf(stderr, "Stop %u differs:\n", stops);
		print_stack("ours", tid, ours);
		print_stack("the witness", tid, theirs);
	}
}

static void judge(pid_t tid)
{
	static struct stack ours, theirs;
	struct user_regs_struct registers;
	int status, signal;

	if (ptrace(PTRACE_SEIZE, tid, 0, 0))
		return;
	ptrace(PTRACE_INTERRUPT, tid, 0, 0);
	if (waitpid(tid, &status, __WALL) != tid || !WIFSTOPPED(status))
		return;
	/* If a signal stopped it first, that is still to be delivered. */
	signal = status >> 16 ? 0 : WSTOPSIG(status);
	if (!signal && !ptrace(PTRACE_GETREGS, tid, 0, &registers)) {
		ask_ours(tid, &registers, &ours);
		signal = witness_stack(tid, bare, &theirs);
		drop_stray_frame(tid, &theirs);
		compare(tid, &ours, &theirs);
	}
	if (!ptrace(PTRACE_DETACH, tid, 0, signal))
		return;
	/* It was killed meanwhile, and its process cannot end until we have seen that. */
	waitpid(tid, &status, __WALL);
}

int main(int argc, char **argv)
{
	if (argc != 3 && argc != 4)
		errx(2, "arguments: PID STOPS [frame-pointers|vm]");

	u32 root = strtoul(argv[1], NULL, 10), wanted = strtoul(argv[2], NULL, 10);

	if (argc == 4)
		bare = strcmp(argv[3], "vm") ? BARE_FRAME_POINTERS : BARE_VM;
	binaries = binaries_create();
	unwinder = unwinder_create();
	for (u64 end_ns = monotonic_ns() + PATIENCE_NS;
	     agree + differ < wanted && stops < 3 * wanted;) {
		pid_t tid = pick_running_thread(root);

		if (monotonic_ns() > end_ns && stops >= wanted)
			break;
		if (monotonic_ns() > end_ns)
			errx(1, "only %u stops were had; is the program idle, or ptrace forbidden?",
			     stops);
		if (tid)
			judge(tid);
		usleep(1000 + random() % 4000);
	}
	printf("{\"stops\":%u,\"whole\":%u,\"agree\":%u,\"agree_in_part\":%u,\"differ\":%u}\n",
	       stops, whole, agree, agree_in_part, differ);
	return 0;
}
