// SPDX-License-Identifier: GPL-2.0-or-later
/* main > outer > inlined_middle > inlined_inner > LEAF. The tests find lines by their comments. */
#include "timed.h"

#ifndef LEAF
#define LEAF leaf
#endif

FRAME void LEAF(void)
{
	WORK() /* line of the leaf */
}

static volatile int calls;

INLINE void inlined_inner(void)
{
	LEAF(); /* line of inner */
	calls++;
}

INLINE void inlined_middle(void)
{
	inlined_inner(); /* line of middle */
	calls++;
}

FRAME void outer(void)
{
	inlined_middle(); /* line of outer */
	calls++;
}

int main(int argc, char **argv)
{
	for (int64_t end = start_clock(argc, argv); cpu_ns() < end; calls++)
		outer(); /* line of main */
	return 0;
}
