// SPDX-License-Identifier: GPL-2.0-or-later
/* Usage: moved SECONDS over|remap [wait]. Puts a copy of its own hot code in that code's place. */
#include <sys/mman.h>

#include "timed.h"

#define PAGE 4096
#define MOVED FRAME __attribute__((section(".text.moved")))

/* The section takes one page, and shares it with nothing. */
__asm__(".pushsection .text.moved, \"ax\"; .balign 4096; .subsection 1; .balign 4096; .popsection");

static MOVED void leaf(void)
{
	WORK();
}

static MOVED void caller(void)
{
	leaf();
	__asm__ volatile("");
}

static void *map_anonymous(void *address, int flags)
{
	return mmap(address, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1,
		    0);
}

int main(int argc, char **argv)
{
	void *page = (void *)((uintptr_t)leaf & -PAGE), *copy = map_anonymous(NULL, 0);

	need_arguments(argc, 2, "SECONDS over|remap [wait]");
	memcpy(copy, page, PAGE);
	if (!strcmp(argv[2], "over"))
		copy = memcpy(map_anonymous(page, MAP_FIXED), copy, PAGE);
	if (mprotect(copy, PAGE, PROT_READ | PROT_EXEC) ||
	    (copy != page && mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) != page))
		return 1;
	for (int64_t end = start_clock(argc, argv); cpu_ns() < end;)
		caller();
	return 0;
}
