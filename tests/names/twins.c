// SPDX-License-Identifier: GPL-2.0-or-later
/* Three functions with the same code, for a linker to fold, and one with aliases. */
#include "timed.h"

#define TWIN(name)            \
	void name(void);      \
	FRAME void name(void) \
	{                     \
		WORK();       \
	}

TWIN(red)
TWIN(green)
TWIN(violet)

int single(int value);
FRAME int single(int value)
{
	return value * 7;
}

int single64(int value) __attribute__((alias("single")));
int __reserved(int value) __attribute__((alias("single"))); /* NOLINT */
int overridable(int value) __attribute__((weak, alias("single")));

int main(int argc, char **argv)
{
	for (int64_t end = start_clock(argc, argv); cpu_ns() < end;) {
		red();
		green();
		violet();
	}
	return single(0);
}
