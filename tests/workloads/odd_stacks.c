// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Spends its time in code whose unwind information is wrong, missing, or leads to another stack.
 * With 0 seconds it goes through the place twice, between two stops for a tracer.
 */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "workload.h"

#define STACK_BYTES (64 << 10)

#define TEXT(name, body)                                                                      \
	".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" body \
	".size " #name ", . - " #name "\n.popsection\n"
/* The bytes of generated code, which end at NAME_end. */
#define TEMPLATE(name, body) ".pushsection .rodata\n" #name ":\n" body #name "_end:\n.popsection\n"
/* It counts down the first argument. */
#define LOOP "1: .rept 30\nnop\n.endr\ndec %rdi\njnz 1b\n"

typedef void code(long rounds);

static int64_t length;
static long rounds = 2;

static FRAME void repeat(void (*once)(void))
{
	if (length) {
		for (int64_t end = cpu_ns() + length; cpu_ns() < end;)
			once();
		exit(0);
	}
	raise(SIGSTOP);
	once();
	once();
	raise(SIGSTOP);
	exit(0);
}

static FRAME void leaf(long count)
{
	spin(count * 32);
}

static FRAME void bystander(void)
{
	abort();
}

/* These push without telling: a pointer into a function, to its start, and none at all. */
void hides_push(long count, const void *word);
__asm__(TEXT(hides_push, ".cfi_startproc\npush %rsi\n" LOOP "pop %rsi\nret\n.cfi_endproc\n"));

static FRAME void wrong_rule(void)
{
	hides_push(rounds, (const char *)bystander + 1);
	hides_push(rounds, bystander);
	hides_push(rounds, NULL);
}

/* This one's rule finds what an earlier call has left, in a frame of just the size that is hidden. */
code leaves_address, hides_room;
__asm__(TEXT(leaves_address,
	     ".cfi_startproc\nsub $24, %rsp\n.cfi_def_cfa_offset 32\n"
	     "call hides_room\nadd $24, %rsp\n.cfi_def_cfa_offset 8\nret\n.cfi_endproc\n")
		TEXT(hides_room,
		     ".cfi_startproc\nsub $32, %rsp\n" LOOP "add $32, %rsp\nret\n.cfi_endproc\n"));

static FRAME void stale_chain(void)
{
	static int calls;

	/* At first a table is made without it, so that a walk meets it before any copy does. */
	if (length && calls++ < length / (rounds * 128)) {
		leaf(rounds);
		return;
	}
	leaves_address(1);
	hides_room(rounds);
}

/* No page near this code is ever in memory. */
void far_away(void);
__asm__(".pushsection .text\n.fill 1 << 18, 1, 0x90\n.popsection\n" TEXT(
	far_away, ".cfi_startproc\n.fill 1 << 18, 1, 0x90\nret\n.cfi_endproc\n"));

/* No instruction of this one changes sp by an amount, so nothing casts doubt on its rule. */
void hides_move(long count, const void *word);
__asm__(TEXT(hides_move,
	     ".cfi_startproc\nlea -8(%rsp), %rax\nmov %rax, %rsp\nmov %rsi, (%rsp)\n" LOOP
	     "lea 8(%rsp), %rax\nmov %rax, %rsp\nret\n.cfi_endproc\n"));

static FRAME void absent_code(void)
{
	hides_move(rounds, (const char *)far_away + 1);
}

/* As in video codecs: no rules, the old sp in the frame, and a helper called out of alignment. */
code realigns, jumps_by_table;
__asm__(TEXT(helper, LOOP "ret\n")
		TEXT(realigns,
		     "push %rbx\nmov %rsp, %rax\nand $-64, %rsp\nsub $200, %rsp\n"
		     "mov %rax, 192(%rsp)\nmov %rdi, %rbx\ncall helper\npush %rbx\npop %rdi\n"
		     "jmp 2f\nvpaddd 64(%rsp), %zmm1, %zmm2\n2: sub $8, %rsp\ncall helper\n"
		     "mov 200(%rsp), %rsp\npop %rbx\nret\n")
			TEXT(jumps_by_table, "push %rbp\npush %r12\nlea 2f(%rip), %r12\n" LOOP
					     "jmp *%r12\n2: pop %r12\npop %rbp\nret\n"));

/* Clang's trap comes first, and the function after it has another frame. */
code traps;
__asm__(TEXT(traps,
	     "push %rbx\n" LOOP "jz 2f\nud1 0x12(%eax), %eax\nnop\nnop\nret\n2: pop %rbx\nret\n"));

static FRAME void assembly(void)
{
	traps(rounds);
	realigns(rounds);
	jumps_by_table(rounds);
}

code calls_helper;
__asm__(TEXT(calls_helper, "push %rbp\nxor %ebp, %ebp\ncall helper\npop %rbp\nret\n"));

static FRAME void no_rules(void)
{
	/* The walk needs the bp that the assembly has saved. */
	__asm__ volatile("" : : "r"(__builtin_frame_address(0)));
	calls_helper(rounds);
}

extern const char bare[], bare_end[], pushing[], pushing_end[], framed[], framed_end[];
extern const char calling[], calling_end[], nested[], nested_end[], trace[], trace_end[];
__asm__(TEMPLATE(bare, LOOP "ret\n") TEMPLATE(pushing, "push %rbx\npush %r12\n" LOOP
						       "pop %r12\npop %rbx\nret\n")
		TEMPLATE(framed, "push %rbp\nmov %rsp, %rbp\nsub $64, %rsp\n" LOOP "leave\nret\n")
			TEMPLATE(calling, "push %rbp\nxor %ebp, %ebp\ncall *%rsi\npop %rbp\nret\n")
				TEMPLATE(nested,
					 "push %rbp\nmov %rsp, %rbp\ncall 1f\npop %rbp\nret\n" LOOP
					 "ret\n")
					TEMPLATE(trace, "mov %rdi, %rbp\n" LOOP "jmp *%rdx\n"));

static const char *generated;

static void *generate(const char *start, const char *end)
{
	static char *next;

	if (!next)
		next = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(next != MAP_FAILED);
	next += 128;
	return memcpy(next, start, end - start);
}

/* Its frame pointer is still there while the generated code runs. */
static FRAME void enter(const void *start)
{
	__asm__ volatile("" : : "r"(__builtin_frame_address(0)));
	((void (*)(long, code *))start)(rounds, leaf);
}

static FRAME void frameless(void)
{
	for (int i = 0; i < 5; i++)
		enter(generated + 128 * i);
}

/* As in a tracing compiler: the interpreter makes a frame and jumps to code that runs in it. */
void interpret(long count, const void *start);
__asm__(TEXT(interpret, ".cfi_startproc\npush %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset 6, -16\n"
			"sub $32, %rsp\n.cfi_def_cfa_offset 48\nlea 1f(%rip), %rdx\njmp *%rsi\n"
			"1: add $32, %rsp\n.cfi_def_cfa_offset 16\npop %rbp\n"
			".cfi_def_cfa_offset 8\nret\n.cfi_endproc\n"));

static FRAME void run_trace(void)
{
	__asm__ volatile("" : : "r"(__builtin_frame_address(0)));
	interpret(rounds, generated + 128 * 5);
}

static FRAME void traces(void)
{
	run_trace();
}

/* Calls a function on another stack. Its rule leads back through the sp that it keeps there. */
void call_on(long count, code *function, void *top);
__asm__(TEXT(call_on, ".cfi_startproc\nmov %rsp, -16(%rdx)\nlea -16(%rdx), %rsp\n"
		      ".cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8\ncall *%rsi\n"
		      "mov (%rsp), %rsp\n.cfi_def_cfa 7, 8\nret\n.cfi_endproc\n"));

/* The same, with the old sp in a register. */
void call_by_register(long count, code *function, void *top);
__asm__(TEXT(call_by_register,
	     ".cfi_startproc\npush %rbx\n.cfi_def_cfa_offset 16\n"
	     ".cfi_offset 3, -16\nmov %rsp, %rbx\n.cfi_def_cfa_register 3\n"
	     "mov %rdx, %rsp\ncall *%rsi\nmov %rbx, %rsp\n.cfi_def_cfa_register 7\n"
	     "pop %rbx\n.cfi_def_cfa_offset 8\nret\n.cfi_endproc\n"));

static char *own_stack;

static FRAME void on_heap(long count)
{
	spin(count * 32);
	call_on(count, leaf, own_stack);
	call_by_register(count, leaf, own_stack);
}

static FRAME void other_stack(void)
{
	static _Alignas(16) char heap[STACK_BYTES];

	own_stack = (char *)__builtin_frame_address(0) - 1024;
	call_on(rounds, on_heap, heap + sizeof(heap));
}

static FRAME void straight_back(long count)
{
	call_on(count, leaf, own_stack);
}

/* No sample is likely to see it on the other stack. */
static FRAME void linked_stack(void)
{
	static _Alignas(16) char heap[STACK_BYTES];

	own_stack = (char *)__builtin_frame_address(0) - 64;
	call_on(rounds * 100, straight_back, heap + sizeof(heap));
}

static FRAME void in_coroutine(void)
{
	leaf(rounds);
}

static jmp_buf way_out;

static FRAME void jumps_out(void)
{
	leaf(rounds);
	longjmp(way_out, 1);
}

static FRAME void long_jumps(void)
{
	if (!setjmp(way_out))
		jumps_out();
}

static FRAME void faults(void)
{
	static _Alignas(4096) volatile char page[4096];

	page[0] = 1;
	CHECK(madvise((void *)page, sizeof(page), MADV_DONTNEED) == 0);
}

static FRAME void entry(void)
{
	repeat(in_coroutine);
}

static void start_ucontext(void)
{
	static ucontext_t context;

	CHECK(getcontext(&context) == 0);
	context.uc_stack = (stack_t){ .ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES };
	makecontext(&context, entry, 0);
	setcontext(&context);
}

static void start_by_hand(void (*returns_to)(void))
{
	static _Alignas(16) char stack[STACK_BYTES];

	__asm__ volatile("mov %0, %%rsp\npush %1\njmp *%2"
			 :
			 : "r"(stack + STACK_BYTES - 64), "r"(returns_to), "r"(entry));
}

/* As in code compiled for size, without rules: it is not aligned, and it never returns. */
void unaligned(void (*function)(void));
__asm__(".pushsection .text\n.balign 16\nnop\nnop\nret\n.popsection\n" TEXT(
	unaligned, "push %rax\ncall *%rdi\nud2\n"));

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*once)(void);
	} places[] = {
		{ "wrong_rule", wrong_rule }, { "absent_code", absent_code },
		{ "assembly", assembly },     { "frameless", frameless },
		{ "traces", traces },	      { "other_stack", other_stack },
		{ "plain", in_coroutine },    { "long_jumps", long_jumps },
		{ "no_rules", no_rules },     { "stale_chain", stale_chain },
		{ "faults", faults },	      { "linked_stack", linked_stack },
	};

	need_arguments(argc, 2, "PLACE SECONDS");
	length = amount(argv[2], SECOND);
	rounds = length ? 10000 : rounds;
	generated = generate(bare, bare_end);
	generate(pushing, pushing_end);
	generate(framed, framed_end);
	generate(calling, calling_end);
	generate(nested, nested_end);
	generate(trace, trace_end);
	for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
		if (!strcmp(argv[1], places[i].name))
			repeat(places[i].once);
	}
	if (!strcmp(argv[1], "unaligned"))
		unaligned(entry);
	if (!strcmp(argv[1], "ucontext"))
		start_ucontext();
	if (!strcmp(argv[1], "null_return"))
		start_by_hand(NULL);
	if (!strcmp(argv[1], "exit_handler"))
		start_by_hand(bystander);
	errx(2, "no place called %s", argv[1]);
}
