// SPDX-License-Identifier: GPL-2.0-or-later
#include "timed.h"

int tiny(int value)
{
	return value + 1;
}

/* Once stripped, it lies right after an export that never runs for long. */
static FRAME void unexported(void){ WORK() }

FRAME void exported(void)
{
	unexported();
}
