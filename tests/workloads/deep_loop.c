// SPDX-License-Identifier: GPL-2.0-or-later
/* A fixed amount of work, 31 frames deep: _start, two in libc, main, and 27 here. */
#include "workload.h"

static FRAME void level_27(int64_t instructions)
{
	spin(instructions);
}

#define LEVEL(number, next)                                    \
	static FRAME void level_##number(int64_t instructions) \
	{                                                      \
		level_##next(instructions);                    \
	}

/* clang-format off */
LEVEL(26, 27) LEVEL(25, 26) LEVEL(24, 25) LEVEL(23, 24) LEVEL(22, 23) LEVEL(21, 22) LEVEL(20, 21)
LEVEL(19, 20) LEVEL(18, 19) LEVEL(17, 18) LEVEL(16, 17) LEVEL(15, 16) LEVEL(14, 15) LEVEL(13, 14)
LEVEL(12, 13) LEVEL(11, 12) LEVEL(10, 11) LEVEL(9, 10) LEVEL(8, 9) LEVEL(7, 8) LEVEL(6, 7)
LEVEL(5, 6) LEVEL(4, 5) LEVEL(3, 4) LEVEL(2, 3) LEVEL(1, 2)

int main(int argc, char **argv)
/* clang-format on */
{
	need_arguments(argc, 1, "BILLIONS-OF-INSTRUCTIONS [LAPS]");
	for (int64_t laps = argc > 2 ? amount(argv[2], 1) : 1; laps > 0; laps--) {
		int64_t start = wall_ns();

		level_1(amount(argv[1], SECOND));
		tell("wall_ns", wall_ns() - start);
	}
	tell("cpu_ns", cpu_ns());
	return 0;
}
