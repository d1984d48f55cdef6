// SPDX-License-Identifier: GPL-2.0-or-later
/* The functions that made-up stacks are in. They are never called, and hold nothing but "call *%rax". */
#define FUNCTION(name)                                   \
	void name(void);                                 \
	void name(void)                                  \
	{                                                \
		__asm__ volatile(".fill 32, 2, 0xd0ff"); \
	}

FUNCTION(_start)
FUNCTION(__libc_start_main)
FUNCTION(run)
FUNCTION(work)
FUNCTION(rest)
FUNCTION(serve)
FUNCTION(look_up)
FUNCTION(compact_table)
