// SPDX-License-Identifier: GPL-2.0-or-later
/* Works under a stub like an interpreter's handler: a frame pointer, no rules, and no return. */
#include "workload.h"

void stub(void), work(void);

FRAME void work(void)
{
	for (volatile int i = 0; i < 200000; i++)
		;
}

__asm__(".text\n"
	"resume: leave; ret\n"
	".type stub, @function\n"
	"stub: push %rbp; mov %rsp, %rbp\n"
	"lea resume(%rip), %rax; push %rax; push %rax\n"
	"call work\n"
	"mov -8(%rbp), %rax; jmp *%rax\n"
	".size stub, . - stub\n"
	"ud2\n");

int main(int argc, char **argv)
{
	need_arguments(argc, 1, "SECONDS");
	for (int64_t end = cpu_ns() + amount(argv[1], SECOND); cpu_ns() < end;)
		stub();
	return 0;
}
